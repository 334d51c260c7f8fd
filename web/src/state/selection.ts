import { useCallback, useMemo } from "react";
import type { DraftResult, NodeSummary } from "../api/documents";
import { type FindRelation, findColumn, type Flow, follow } from "../graph/follow";
import { Pipeline } from "../graph/pipeline";
import { useExplorer } from "./explorer";
import { useResource } from "./resource";
import type { Route } from "./route";

/** The project as the page shows it, and what is open in it. */
export interface Selection {
  pipeline: Pipeline;
  find: FindRelation;
  node?: NodeSummary;
  flow?: Flow;
  error?: string;
}

/** `draft` is laid over the saved project here and nowhere else, so nothing of it outlasts being shown. */
export function useSelection({ relation, column }: Route, draft: DraftResult | undefined): Selection {
  const { overview, store } = useExplorer();
  const pipeline = useMemo(() => new Pipeline([...overview.nodes, ...(draft?.nodes ?? [])]), [overview, draft]);
  const node = pipeline.nodes.get(relation ?? "");

  // The whole family is fetched when a model opens, so that a click on a column waits for nothing.
  const family = useMemo(
    () => (node ? [...new Set([...pipeline.family(node.name), ...pipeline.testersFrom(node.name)])] : []),
    [pipeline, node],
  );
  const own = useResource(useCallback(() => store.load(family.slice(0, 1)), [store, family]));
  const kin = useResource(useCallback(() => store.load(family), [store, family]));

  const find = useMemo((): FindRelation => {
    const drafted = new Map(draft?.relations.map((found) => [found.name, found]));
    return (name) => drafted.get(name) ?? own.value?.get(name) ?? kin.value?.get(name);
  }, [draft, own.value, kin.value]);

  const flow = useMemo(() => {
    if (!node || column === undefined || !family.every(find)) return undefined;
    const start = { relation: node.name, column };
    return findColumn(find, start) && follow(start, pipeline, find);
  }, [pipeline, node, column, family, find]);

  return { pipeline, find, node, flow, error: own.error ?? kin.error };
}
