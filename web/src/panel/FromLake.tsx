import { type ReactNode, useCallback } from "react";
import type { History } from "../api/documents";
import { Empty, Problem } from "../shell/parts";
import { useExplorer } from "../state/explorer";
import { useResource } from "../state/resource";

interface Props<K extends keyof History> {
  kind: K;
  table: string;
  children: (document: History[K]) => ReactNode;
}

/** Shows part of a table's history, afresh whenever the lake or the project changes. */
export function FromLake<K extends keyof History>({ kind, table, children }: Props<K>) {
  const { backend, revision } = useExplorer();
  const load = useCallback(() => backend.history(kind, table), [backend, kind, table]);
  const { value, error } = useResource(load, revision);
  if (error) return <Problem text={error} />;
  return value ? children(value) : <Empty>Loading…</Empty>;
}

export function NotBuilt() {
  return (
    <Empty>
      This table has not been built yet. <code>headwater run</code> builds it.
    </Empty>
  );
}
