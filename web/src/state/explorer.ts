import { createContext, useContext } from "react";
import type { Backend } from "../api/backend";
import type { Overview, Run } from "../api/documents";
import type { RelationStore } from "../api/relationStore";

export const STATUS_LABELS = {
  built: "Built",
  warned: "Built with warnings",
  failed: "Failed",
  blocked: "Blocked",
  rolled_back: "Rolled back",
  undelivered: "Not delivered",
  broken: "Has errors",
  unbuilt: "Not built",
} as const;
export type Status = keyof typeof STATUS_LABELS;

/** What every part of the page may need, and what changes only with the project or the lake. */
export interface Explorer {
  backend: Backend;
  overview: Overview;
  store: RelationStore;
  /** Changes with the project's files, and with the lake. */
  revision: string;
  /** Nothing where no run is expected, as for a dbt project or a file that is read directly. */
  statuses: ReadonlyMap<string, Status>;
}

export const ExplorerContext = createContext<Explorer | null>(null);

export function useExplorer(): Explorer {
  const explorer = useContext(ExplorerContext);
  if (!explorer) throw new Error("no explorer surrounds this component");
  return explorer;
}

export function statusesOf(overview: Overview, runs: Run[] | undefined): Map<string, Status> {
  const broken = new Set(overview.diagnostics.filter((found) => found.severity === "error").map(({ file }) => file));
  const latest = new Map(runs?.map((run) => [run.name.toLowerCase(), run]));
  const statuses = new Map<string, Status>();
  for (const node of overview.nodes) {
    const run = latest.get(node.name.toLowerCase());
    // Sources share their file, so an error in it says nothing about any one of them.
    if (node.kind !== "source" && node.file && broken.has(node.file)) statuses.set(node.name, "broken");
    else if (run) statuses.set(node.name, run.state);
    else if (runs && !overview.dbt && !node.implied) statuses.set(node.name, "unbuilt");
  }
  return statuses;
}
