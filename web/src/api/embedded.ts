import type { Backend } from "./backend";
import type { History, Overview, Relation, Run } from "./documents";

interface Entry {
  relation: Relation;
  history?: History;
}

/**
 * Reads the page that `headwater docs` writes: JSON lines, with the overview, the latest runs, and then one entry
 * for each node in the overview's order. An entry is parsed only when it is asked for.
 */
export function embeddedBackend(text: string): Backend {
  const [overviewLine = "", runsLine = "", ...lines] = text.split("\n");
  const overview = JSON.parse(overviewLine) as Overview;
  const entries = new Map(overview.nodes.map((node, index) => [node.name, lines[index]]));
  const entry = (name: string) => JSON.parse(entries.get(name) ?? "null") as Entry | null;
  return {
    overview: () => Promise.resolve(overview),
    relations: (names) => Promise.resolve(names.flatMap((name) => entry(name)?.relation ?? [])),
    latestRuns: () => Promise.resolve((JSON.parse(runsLine) as { runs: Run[] }).runs),
    history(kind, table) {
      const found = entry(table)?.history;
      return found ? Promise.resolve(found[kind]) : Promise.reject(new Error(`there is no \`${table}\``));
    },
  };
}
