/** What typescript.cpp asks for, and what it is told. Each is one JSON file. */

/** A column, or a part of one. */
export interface Field {
  name: string;
  /** Its type, as DuckDB spells it. */
  sql: string;
  kind: "boolean" | "number" | "bigint" | "string" | "Uint8Array" | "list" | "struct" | "map";
  /** A list's element, a struct's members, or a map's key and value. */
  fields: Field[];
}

export interface Table {
  file: string;
  fields: Field[];
}

export interface Request {
  /** The model's file, and then those that it imports. */
  files: [string, ...string[]];
  hooks: string;
  inputs: (Table & { name: string })[];
  vars: Table | null;
  window: { partition_start?: string; partition_end?: string };
  result: Table;
  outcome: string;
}

export interface Failure {
  kind: "script" | "rows" | "runtime";
  message: string;
  help?: string;
  details?: string[];
  /** A position in `Request.files`. */
  file?: number;
  line?: number;
  /** Of `rows`: a position in `Request.result.fields`. */
  column?: number;
}

export type Outcome = { longest_line: number } | { error: Failure };

/** A failure that the runner itself finds, and can explain. */
export class Refusal extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

export function part(field: Field, index: number): Field {
  const found = field.fields[index];
  if (!found) throw new Error(`${field.sql} has no part ${index}`);
  return found;
}
