import type { NodeSummary } from "../api/documents";
import type { Flow } from "./follow";
import type { Pipeline } from "./pipeline";

export const SCOPES = { near: "Neighbours", lineage: "Lineage", all: "Everything" } as const;
export type Scope = keyof typeof SCOPES;

/** Up to these sizes a project is drawn whole: before a model is opened, and after. */
const WHOLE_AT_FIRST = 150;
const WHOLE_ALWAYS = 20;
const MAX_CARDS = 2000;

export function scopeOf(asked: string | undefined, pipeline: Pipeline, selected: string | undefined): Scope {
  if (asked && Object.hasOwn(SCOPES, asked)) return asked as Scope;
  return pipeline.nodes.size <= (selected ? WHOLE_ALWAYS : WHOLE_AT_FIRST) ? "all" : "near";
}

/** Whatever the column lights up is drawn in any scope. */
export function namesInScope(
  pipeline: Pipeline,
  scope: Scope,
  focus: { selected?: string; flow?: Flow; passes: (node: NodeSummary) => boolean },
): Set<string> {
  const anchor = focus.selected ?? pipeline.centre();
  if (anchor === undefined) return new Set();
  const inScope = {
    near: () => pipeline.neighbourhood(anchor),
    lineage: () => pipeline.family(anchor),
    all: () => [...pipeline.nodes.values()].filter(focus.passes).map(({ name }) => name),
  }[scope]();
  const names = new Set([...(focus.selected ? [anchor] : []), ...(focus.flow?.roles.keys() ?? []), ...inScope]);
  return new Set([...names].filter((name) => pipeline.nodes.has(name)).slice(0, MAX_CARDS));
}
