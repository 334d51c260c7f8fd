import type { DraftResult, History, Overview, PlannedNode, Preview, Relation, Revision, Run } from "./documents";

/** Where the explorer's facts come from: a server, or the page itself. */
export interface Backend {
  overview(): Promise<Overview>;
  relations(names: string[]): Promise<Relation[]>;
  latestRuns(): Promise<Run[]>;
  history<K extends keyof History>(kind: K, table: string): Promise<History[K]>;
  /** What only a server can do. */
  live?: {
    revision(): Promise<Revision>;
    status(table: string): Promise<{ nodes: PlannedNode[] }>;
    preview(table: string, snapshot: number): Promise<Preview>;
    draft(model: string, sql: string): Promise<DraftResult>;
  };
}
