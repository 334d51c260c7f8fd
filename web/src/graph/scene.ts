// Decides which cards and lines to draw, and where.

import type { Column, NodeSummary } from "../api/documents";
import { type End, findColumn, type FindRelation, type Flow, type Hop, keyOf, type Role } from "./follow";
import { BOX_WIDTH, layOut, type Point, type Port, type Wire } from "./layout";
import type { Pipeline } from "./pipeline";

export const HEAD_HEIGHT = 56;
export const ROW_HEIGHT = 22;
const LIST_PADDING = 4;
const MAX_UNLIT_ROWS = 12;
const LIT_WEIGHT = 12;
/** Among more cards than this, a table's neighbours may lie anywhere. */
const MAX_CARDS_AROUND = 150;
const LOOP_MARGIN = 14;

export type Row =
  | { type: "column"; name: string; column?: Column; role?: Role }
  | { type: "rows"; affected: boolean }
  | { type: "more"; count: number };

export interface Card {
  id: string;
  node: NodeSummary;
  /** Set on the card of one of the node's sinks. */
  sink?: string;
  rows: Row[];
  height: number;
  selected: boolean;
  dimmed: boolean;
  /** It stays in view when not everything can: the open table, its neighbours, and what its column comes from. */
  essential: boolean;
  /** How many of its inputs and readers are not drawn. */
  hidden: [number, number];
}

export interface Line {
  path: string;
  /** Set on a line between columns. */
  hop?: Hop;
  touchesSelection: boolean;
}

export interface Scene {
  cards: (Card & Point)[];
  lines: Line[];
}

export interface SceneRequest {
  pipeline: Pipeline;
  find: FindRelation;
  names: ReadonlySet<string>;
  selected?: string;
  flow?: Flow;
  matches: (node: NodeSummary) => boolean;
}

function rowsOf(node: NodeSummary, { find, flow, selected }: SceneRequest, rowEnds: Set<string>): Row[] {
  const roles = flow?.roles.get(node.name);
  if (!roles && node.name !== selected) return [];
  const detail = (column: string) => findColumn(find, { relation: node.name, column });
  const all = [...new Set([...node.columns, ...(roles?.keys() ?? [])])];
  const listed = all.filter((name, index) => roles?.has(name) || (node.name === selected && index < MAX_UNLIT_ROWS));
  const rows = listed.map((name): Row => ({ type: "column", name, column: detail(name), role: roles?.get(name) }));
  if (node.name === selected && listed.length < all.length) {
    rows.push({ type: "more", count: all.length - listed.length });
  }
  if (rowEnds.has(node.name)) rows.push({ type: "rows", affected: flow?.rows.has(node.name) ?? false });
  return rows;
}

function nodeCard(node: NodeSummary, request: SceneRequest, rowEnds: Set<string>): Card {
  const { pipeline, names, flow, selected, matches } = request;
  const rows = rowsOf(node, request, rowEnds);
  const absent = (others: string[]) => others.filter((name) => !names.has(name)).length;
  const isOpen = node.name === selected;
  const isNeighbour =
    selected !== undefined && [...pipeline.inputsOf(node.name), ...pipeline.readersOf(node.name)].includes(selected);
  const isTraced = [...(flow?.roles.get(node.name)?.values() ?? [])].includes("upstream");
  return {
    id: node.name,
    node,
    rows,
    height: HEAD_HEIGHT + (rows.length > 0 ? rows.length * ROW_HEIGHT + 2 * LIST_PADDING : 0),
    selected: isOpen,
    dimmed: !isOpen && (flow ? !flow.roles.has(node.name) : !matches(node)),
    essential: isOpen || isTraced || (isNeighbour && !flow && names.size <= MAX_CARDS_AROUND),
    hidden: [absent(pipeline.inputsOf(node.name)), absent(pipeline.readersOf(node.name))],
  };
}

function headPort(box: string): Port {
  return { box, offset: HEAD_HEIGHT / 2 };
}

function portOf(card: Card, end: End): Port {
  const index = card.rows.findIndex((row) =>
    end.column === undefined ? row.type === "rows" : row.type === "column" && row.name === end.column,
  );
  return index < 0
    ? headPort(card.id)
    : { box: card.id, offset: HEAD_HEIGHT + LIST_PADDING + (index + 0.5) * ROW_HEIGHT };
}

/** A sink takes every column and every row, so whatever reaches its model reaches it. */
function sinkHops(card: Card, sink: string, flow: Flow | undefined): Hop[] {
  const hop = (style: Hop["style"], column?: string): Hop => {
    return { from: { relation: card.id, column }, to: { relation: sink }, style, kind: "sink", side: "downstream" };
  };
  const values = [...(flow?.roles.get(card.id) ?? [])].filter(([, role]) => role === "selected" || role === "value");
  return [...values.map(([column]) => hop("value", column)), ...(flow?.rows.has(card.id) ? [hop("rows")] : [])];
}

/** From a card's right side, over its top, to its left. */
function loopPath({ x, y }: Point, from: Port, to: Port): string {
  const [right, left] = [x + BOX_WIDTH, x - LOOP_MARGIN];
  return `M${right} ${y + from.offset}h${LOOP_MARGIN}V${y - LOOP_MARGIN / 2}H${left}V${y + to.offset}H${x}`;
}

/** Those of a table that reads itself. */
function loopsOf(card: Card & Point, { pipeline, flow }: SceneRequest): Line[] {
  if (!pipeline.readsItself(card.id)) return [];
  const own = flow?.hops.filter(({ from, to }) => from.relation === card.id && to.relation === card.id) ?? [];
  const hops = new Map(own.map((hop) => [`${keyOf(hop.from)}\0\0${keyOf(hop.to)}`, hop]));
  const line = (from: Port, to: Port, hop?: Hop) => ({
    path: loopPath(card, from, to),
    hop,
    touchesSelection: card.selected,
  });
  if (hops.size === 0) return [line(headPort(card.id), headPort(card.id))];
  return [...hops.values()].map((hop) => line(portOf(card, hop.from), portOf(card, hop.to), hop));
}

export function buildScene(request: SceneRequest): Scene {
  const { pipeline, names, flow, selected } = request;
  const hops = [...(flow?.hops ?? [])];
  const rowEnds = new Set(hops.filter(({ to }) => to.column === undefined).map(({ to }) => to.relation));
  const cards = new Map<string, Card>();
  const pairs: [string, string][] = [];
  for (const node of [...names].sort().flatMap((name) => pipeline.nodes.get(name) ?? [])) {
    const card = nodeCard(node, request, rowEnds);
    cards.set(card.id, card);
    for (const input of pipeline.inputsOf(node.name)) if (names.has(input)) pairs.push([input, node.name]);
    for (const sink of node.sinks) {
      const id = `${node.name}\n${sink}`;
      const delivered = sinkHops(card, id, flow);
      const dimmed = flow ? delivered.length === 0 : card.dimmed;
      cards.set(id, {
        id,
        node,
        sink,
        rows: [],
        height: HEAD_HEIGHT,
        selected: false,
        dimmed,
        essential: false,
        hidden: [0, 0],
      });
      pairs.push([node.name, id]);
      hops.push(...delivered);
    }
  }

  const wires = new Map<string, Wire & { hop?: Hop }>();
  const joined = new Set<string>();
  for (const hop of hops) {
    const [from, to] = [cards.get(hop.from.relation), cards.get(hop.to.relation)];
    const key = `${keyOf(hop.from)}\0\0${keyOf(hop.to)}`;
    if (!from || !to || from === to || wires.has(key)) continue;
    wires.set(key, { from: portOf(from, hop.from), to: portOf(to, hop.to), weight: LIT_WEIGHT, hop });
    joined.add(`${from.id}\0${to.id}`);
  }
  const all = [...wires.values()];
  for (const [from, to] of pairs) {
    if (!joined.has(`${from}\0${to}`)) all.push({ from: headPort(from), to: headPort(to), weight: 1 });
  }

  const { positions, paths } = layOut([...cards.values()], all, selected === undefined);
  const placed = [...cards.values()].map((card) => ({ x: 0, y: 0, ...card, ...positions.get(card.id) }));
  const lines = all.map(({ from, to, hop }, index): Line => {
    return { path: paths[index] ?? "", hop, touchesSelection: from.box === selected || to.box === selected };
  });
  return { cards: placed, lines: lines.concat(placed.flatMap((card) => loopsOf(card, request))) };
}
