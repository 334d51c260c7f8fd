import type { NodeSummary } from "../api/documents";
import { splitName } from "../text";
import type { Status } from "./explorer";

/** An empty value lets everything through. */
export interface Filters {
  kind: string;
  schema: string;
  tag: string;
  status: string;
}

export const NO_FILTERS: Filters = { kind: "", schema: "", tag: "", status: "" };

export function passes(node: NodeSummary, status: Status | undefined, filters: Filters): boolean {
  return (
    (!filters.kind || (filters.kind === "sink" ? node.sinks.length > 0 : node.kind === filters.kind)) &&
    (!filters.schema || splitName(node.name).schema === filters.schema) &&
    (!filters.tag || node.tags.includes(filters.tag)) &&
    (!filters.status || status === filters.status)
  );
}

export interface Match {
  node: NodeSummary;
  column?: string;
}

/** Tables whose name holds every word, and then columns whose own name holds the last word. */
export function search(nodes: NodeSummary[], query: string): Match[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const last = words.at(-1)?.split(".").at(-1);
  const exact: Match[] = [];
  const tables: Match[] = [];
  const columns: Match[] = [];
  for (const node of nodes) {
    const name = node.name.toLowerCase();
    const text = [name, ...node.sinks].join(" ").toLowerCase();
    if (words.every((word) => text.includes(word))) (name.endsWith(`.${last ?? ""}`) ? exact : tables).push({ node });
    if (!last) continue;
    for (const column of node.columns) {
      const lower = column.toLowerCase();
      if (lower.includes(last) && words.every((word) => `${name}.${lower}`.includes(word))) {
        columns.push({ node, column });
      }
    }
  }
  return exact.concat(tables, columns);
}
