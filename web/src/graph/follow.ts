// Follows one column both ways, as `headwater trace` and `headwater impact` do. The offline page has no server to ask.

import type { Column, Consumer, Input, Place, Relation } from "../api/documents";
import { addTo, groupBy, reach } from "./collections";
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
  places?: Place[];
}

/** A test or a sink that the column reaches, by a value or only by rows. */
export interface Reached {
  relation: string;
  name: string;
  effect: "value" | "rows";
}

/** Something opaque, and why. */
export type Unseen = End & { reason: string };

/** `decides` chooses the rows of the selected column's table. `unknown` is opaque, so it may be reached. */
export type Role = "selected" | "upstream" | "value" | "decides" | "unknown";

export interface Flow {
  start: Required<End>;
  /** By relation, and then by column. */
  roles: Map<string, Map<string, Role>>;
  /** Relations whose rows the column affects. */
  rows: Set<string>;
  hops: Hop[];
  tests: Reached[];
  sinks: Reached[];
  /** What may hide more on each side, by `keyOf`. A side is complete where nothing does. */
  unseen: Record<Hop["side"], Map<string, Unseen>>;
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
  return { from, to: { relation, column: column?.name }, style, kind: input.kind, side, places: input.places };
}

/** A source is taken to have whatever column is read from it. */
function whyMissing(relation: Relation | undefined): string | undefined {
  if (!relation) return "its relation is not in the project";
  return relation.kind === "model" ? "there is no such column" : undefined;
}

function followUpstream(flow: Flow, find: FindRelation): void {
  const queue = new Queue().add(flow.start);
  for (const { end, field } of queue.values()) {
    const column = findColumn(find, end);
    const reason = column ? column.reason : whyMissing(find(end.relation));
    if (reason !== undefined) flow.unseen.upstream.set(keyOf(end), { ...end, reason });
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
  const hide = (end: End, reason = "") => flow.unseen.downstream.set(keyOf(end), { ...end, reason });
  for (const { name, origin, reason } of reader.columns) {
    if (origin !== "opaque") continue;
    if (reason !== reader.opaque_rows) hide({ relation: reader.name, column: name }, reason);
    const isNew = mark(flow, { relation: reader.name, column: name }, "unknown");
    // Where the whole relation is opaque, one line says so.
    if (isNew && reason !== reader.opaque_rows) add(name, reason);
  }
  if (!reader.opaque_rows) return;
  hide({ relation: reader.name }, reader.opaque_rows);
  mark(flow, { relation: reader.name }, "unknown");
  if (!flow.rows.has(reader.name)) add(undefined, reader.opaque_rows);
}

function followDownstream(flow: Flow, pipeline: Pipeline, find: FindRelation): void {
  const { relation: start } = flow.start;
  const uses = indexUses([start, ...reach(start, pipeline.readersOf)].flatMap((name) => find(name) ?? []));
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
    const readers = [...pipeline.readersOf(from.relation), ...[from.relation].filter(pipeline.readsItself)];
    for (const reader of readers.flatMap((name) => find(name) ?? [])) markOpaque(flow, from, reader);
  }
  const changed = groupBy(queue.values(), ({ end }) => keyOf(end));
  const isChanged = (input: Input) =>
    changed.get(keyOf(input))?.some(({ field }) => fieldReached(input, field) !== undefined);
  const add = (list: Reached[], relation: string, { name, reads }: Consumer, relations: string[]) => {
    if (reads.some(isChanged)) list.push({ relation, name, effect: "value" });
    else if (relations.some((read) => flow.rows.has(read))) list.push({ relation, name, effect: "rows" });
  };
  for (const { name, tests } of pipeline.testersFrom(start).flatMap((tester) => find(tester) ?? [])) {
    for (const test of tests) add(flow.tests, name, test, test.relations);
  }
  for (const name of reached.keys()) for (const sink of find(name)?.sinks ?? []) add(flow.sinks, name, sink, [name]);
}

/** `find` must know the column's whole family, and the testers of what is downstream. */
export function follow(start: Required<End>, pipeline: Pipeline, find: FindRelation): Flow {
  const unseen: Flow["unseen"] = { upstream: new Map(), downstream: new Map() };
  const flow: Flow = { start, roles: new Map(), rows: new Set(), hops: [], tests: [], sinks: [], unseen };
  for (const relation of pipeline.unknownReaders) {
    unseen.downstream.set(relation, { relation, reason: "its SQL cannot be read, so it may read anything" });
  }
  mark(flow, start, "selected");
  followUpstream(flow, find);
  followDownstream(flow, pipeline, find);
  return flow;
}
