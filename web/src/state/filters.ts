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

/** 0 where `name` is the text itself, 1 where its last parts are, and otherwise 2. */
function closeness(name: string, text: string): number {
  return name === text ? 0 : name.endsWith(`.${text}`) ? 1 : 2;
}

/**
 * Tables whose name holds every word, and columns whose own name holds the last word. An exact name comes first, and
 * of two that are as close, the table.
 */
export function search(nodes: NodeSummary[], query: string): Match[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const last = words.at(-1)?.split(".").at(-1);
  const closest = (name: string) => Math.min(closeness(name, words.join(".")), closeness(name, words.join(" ")));
  const ranks: Match[][] = [[], [], [], [], [], []];
  for (const node of nodes) {
    const name = node.name.toLowerCase();
    const text = [name, ...node.sinks].join(" ").toLowerCase();
    if (words.every((word) => text.includes(word))) ranks[2 * closest(name)]?.push({ node });
    if (!last) continue;
    for (const column of node.columns) {
      const lower = column.toLowerCase();
      if (lower.includes(last) && words.every((word) => `${name}.${lower}`.includes(word))) {
        ranks[2 * closest(`${name}.${lower}`) + 1]?.push({ node, column });
      }
    }
  }
  return ranks.flat();
}
