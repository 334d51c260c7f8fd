// The API's documents, as docs/openapi.json describes them.

export interface Diagnostic {
  code: string;
  severity: "error" | "warning" | "note";
  file: string | null;
  line: number | null;
  column: number | null;
  message: string;
  help: string;
  notes: string[];
}

export interface NodeSummary {
  name: string;
  kind: "model" | "seed" | "source";
  materialized: string;
  file: string | null;
  tags: string[];
  depends_on: string[];
  columns: string[];
  mapped: number;
  tests: number;
  /** The relations that its tests read. */
  tests_read: string[];
  sinks: string[];
  reads_unknown: boolean;
  implied: boolean;
}

export interface Overview {
  project: string;
  target: string;
  /** What makes a command mean this project, target and variables. */
  arguments: string[];
  dbt: boolean;
  nodes: NodeSummary[];
  diagnostics: Diagnostic[];
}

export interface Place {
  line: number;
  sql: string;
}

export interface Input {
  relation: string;
  column: string;
  field?: string;
  into?: string;
  same_shape?: boolean;
  kind: string;
  /** The branch of a set operation that reads it, or the clauses through which it decides rows. */
  places?: Place[];
}

export interface Column {
  name: string;
  type: string | null;
  nullable: boolean;
  origin: "source" | "derived" | "constant" | "opaque";
  reason?: string;
  declared?: boolean;
  description?: string;
  inputs: Input[];
  line?: number | null;
  sql: string | null;
}

export interface Consumer {
  name: string;
  reads: Input[];
}

export interface Relation {
  name: string;
  kind: NodeSummary["kind"];
  description?: string;
  file?: string | null;
  sql: string | null;
  columns: Column[];
  influences: Input[];
  open?: string | null;
  opaque_rows?: string | null;
  tests: (Consumer & { relations: string[] })[];
  sinks: Consumer[];
}

export interface Revision {
  project: string;
  lake: string;
}

export interface TypedName {
  name: string;
  type: string;
}

export interface SchemaVersion {
  version: number;
  snapshot: number | null;
  run_id: string;
  captured_at: string;
  columns: TypedName[];
}

export interface Snapshot {
  snapshot: number;
  /** The table's name then. */
  name: string;
  run_id: string;
  written_at: string;
  operation: string;
  rows_written: number | null;
  rows_total: number | null;
}

export interface Partition {
  partition: string | null;
  status: "built" | "missing" | "failed" | "stale";
  error?: string | null;
  reason?: string | null;
}

export interface Run {
  name: string;
  run_id: string;
  finished_at: string;
  status: string;
  state: "built" | "warned" | "failed" | "blocked" | "rolled_back" | "undelivered";
  rows: number | null;
  seconds: number;
  tests: { name: string; status: string; failures: number }[];
  error: string | null;
  reasons: string[];
  diagnostics: Diagnostic[];
  sinks: { connection: string; entity: string; status: string }[];
  windows?: number | null;
  maintenance?: { how: "slice" | "full"; reason: string; rows_removed: number; rows_added: number };
}

/** What the lake remembers of one table, by route. */
export interface History {
  schema: { versions: SchemaVersion[] };
  snapshots: { snapshots: Snapshot[] };
  partitions: { grain: string; timezone?: string | null; partitions: Partition[] };
  runs: { runs: Run[] };
}

/** What the next run would do with a table. */
export interface PlannedNode {
  name: string;
  stale: boolean;
  reasons: string[];
  doubts: string[];
}

export interface Preview {
  columns: TypedName[];
  rows: (string | null)[][];
  truncated: boolean;
}

export interface DraftResult {
  bound: boolean;
  diagnostics: Diagnostic[];
  breaks: { name: string; diagnostics: Diagnostic[] }[];
  may_break: { name: string; reason: string; columns: string[] }[];
  nodes: NodeSummary[];
  relations: Relation[];
}
