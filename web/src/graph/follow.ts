// Follows one column both ways, as `headwater trace` and `headwater impact` do. The offline page has no server to ask.

import type { Column, Input, Relation } from "../api/documents";
import { addTo, reach } from "./collections";
import { fieldRead, fieldReached } from "./fields";
import type { Pipeline } from "./pipeline";

/** A column or, without one, a relation's rows. */
export interface End {
  relation: string;
  column?: string;
}

export type HopStyle = "value" | "declared" | "rows" | "opaque";

export interface Hop {
  from: End;
  to: End;
  style: HopStyle;
  /** The edge's kind, or for an opaque hop the reason. */
  kind: string;
  side: "upstream" | "downstream";
}

/** `decides` chooses the rows of the selected column's table. `unknown` is opaque, so it may be reached. */
export type Role = "selected" | "upstream" | "value" | "decides" | "unknown";

export interface Flow {
  start: Required<End>;
  /** By relation, and then by column. */
  roles: Map<string, Map<string, Role>>;
  /** Relations whose rows the column affects. */
  rows: Set<string>;
  hops: Hop[];
  /** False where something opaque may hide more of what is downstream. */
  complete: boolean;
}

export type FindRelation = (name: string) => Relation | undefined;

export function keyOf({ relation, column }: End): string {
  return column === undefined ? relation : `${relation}\0${column}`;
}

/** An open relation may have columns that it does not list. */
export function findColumn(find: FindRelation, { relation, column }: End): Column | undefined {
  const found = find(relation);
  const listed = found?.columns.find(({ name }) => name === column);
  if (listed !== undefined || column === undefined || !found?.open) return listed;
  const origin = found.kind === "model" ? ({ origin: "opaque", reason: found.open } as const) : undefined;
  return { name: column, type: null, nullable: true, origin: "source", ...origin, inputs: [], sql: null };
}

/** False where the column already has a role. */
function mark(flow: Flow, { relation, column }: End, role: Role): boolean {
  const roles = flow.roles.get(relation) ?? new Map<string, Role>();
  flow.roles.set(relation, roles);
  if (column === undefined || roles.has(column)) return false;
  roles.set(column, role);
  return true;
}

/** The columns, or fields of them, that a search has yet to visit. It lists each once, and grows while it is read. */
class Queue extends Map<string, { end: End; field: string }> {
  add(end: End, field = ""): this {
    return this.set(`${keyOf(end)}\0\0${field}`, { end, field });
  }
}

function hopOf(input: Input, relation: string, column: Column | undefined, side: Hop["side"]): Hop {
  const from = { relation: input.relation, column: input.column };
  const style = column ? (column.declared ? "declared" : "value") : "rows";
  return { from, to: { relation, column: column?.name }, style, kind: input.kind, side };
}

function followUpstream(flow: Flow, find: FindRelation): void {
  const queue = new Queue().add(flow.start);
  for (const { end, field } of queue.values()) {
    const column = findColumn(find, end);
    for (const input of column?.inputs ?? []) {
      const read = fieldRead(input, field);
      if (read === undefined) continue;
      const hop = hopOf(input, end.relation, column, "upstream");
      flow.hops.push(hop);
      mark(flow, hop.from, "upstream");
      queue.add(hop.from, read);
    }
  }
  for (const input of find(flow.start.relation)?.influences ?? []) {
    mark(flow, input, "decides");
    flow.hops.push(hopOf(input, flow.start.relation, undefined, "upstream"));
  }
}

/** Where `relations` use each column that they read: in a column, or without one for their rows. */
function indexUses(relations: Relation[]) {
  const uses = new Map<string, { input: Input; relation: string; column?: Column }[]>();
  for (const { name: relation, columns, influences } of relations) {
    for (const column of columns) {
      for (const input of column.inputs) addTo(uses, keyOf(input), { input, relation, column });
    }
    for (const input of influences) addTo(uses, keyOf(input), { input, relation });
  }
  return uses;
}

/** A reader may feed its opaque ends from anything that it reads. */
function markOpaque(flow: Flow, from: End, reader: Relation): void {
  const add = (column: string | undefined, kind = "") => {
    flow.hops.push({ from, to: { relation: reader.name, column }, style: "opaque", kind, side: "downstream" });
  };
  for (const { name, origin, reason } of reader.columns) {
    if (origin !== "opaque") continue;
    flow.complete = false;
    const isNew = mark(flow, { relation: reader.name, column: name }, "unknown");
    // Where the whole relation is opaque, one line says so.
    if (isNew && reason !== reader.opaque_rows) add(name, reason);
  }
  if (!reader.opaque_rows) return;
  flow.complete = false;
  mark(flow, { relation: reader.name }, "unknown");
  if (!flow.rows.has(reader.name)) add(undefined, reader.opaque_rows);
}

function followDownstream(flow: Flow, pipeline: Pipeline, find: FindRelation): void {
  const uses = indexUses(reach(flow.start.relation, pipeline.readersOf).flatMap((name) => find(name) ?? []));
  const queue = new Queue().add(flow.start);
  const take = (hop: Hop, field = "") => {
    flow.hops.push(hop);
    mark(flow, hop.to, "value");
    if (hop.to.column === undefined) flow.rows.add(hop.to.relation);
    queue.add(hop.to, hop.to.column === undefined ? "" : field);
  };
  const reached = new Map<string, End>();
  for (const { end, field } of queue.values()) {
    if (!reached.has(end.relation)) reached.set(end.relation, end);
    for (const { input, relation, column } of uses.get(keyOf(end)) ?? []) {
      const changed = fieldReached(input, field);
      if (changed !== undefined) take(hopOf(input, relation, column, "downstream"), changed);
    }
    // Whatever reads changed rows may change too, even if it only counts them.
    for (const relation of end.column === undefined ? pipeline.readersOf(end.relation) : []) {
      take({ from: end, to: { relation }, style: "rows", kind: "rows", side: "downstream" });
    }
  }
  for (const from of reached.values()) {
    for (const reader of pipeline.readersOf(from.relation).flatMap((name) => find(name) ?? [])) {
      markOpaque(flow, from, reader);
    }
  }
}

/** `find` must know the column's whole family. */
export function follow(start: Required<End>, pipeline: Pipeline, find: FindRelation): Flow {
  const flow: Flow = { start, roles: new Map(), rows: new Set(), hops: [], complete: !pipeline.hasUnknownReads };
  mark(flow, start, "selected");
  followUpstream(flow, find);
  followDownstream(flow, pipeline, find);
  return flow;
}
