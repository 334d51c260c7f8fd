// A layered layout in a few linear passes. It runs on every click, and a general library such as dagre takes many
// seconds for a thousand nodes.

import { addTo } from "./collections";

export const BOX_WIDTH = 236;
const RANK_GAP = 84;
const BOX_MARGIN = 10;
const LANE_MARGIN = 3;
const SCREEN_SHAPE = 1.4;
const SWEEPS = 7;
/** A longer wire is drawn straight, which bounds the number of lanes. */
const MAX_LANES = 16;

export interface Box {
  id: string;
  height: number;
}

/** A point on a box's side, `offset` below its top. */
export interface Port {
  box: string;
  offset: number;
}

export interface Wire {
  from: Port;
  to: Port;
  /** How strongly it pulls its ends level. */
  weight: number;
}

export interface Point {
  x: number;
  y: number;
}

export interface Layout {
  positions: Map<string, Point>;
  /** An SVG path for each wire. */
  paths: string[];
}

/** A box, or a lane that keeps a wire clear of the boxes in a rank that it crosses. */
interface Slot {
  rank: number;
  y: number;
  height: number;
  margin: number;
  pulls: { other: Slot; shift: number; weight: number }[];
}

interface Stop {
  slot: Slot;
  offset: number;
}

function rankBoxes(boxes: Box[], wires: Wire[]): Map<string, number> {
  const targets = new Map<string, string[]>();
  const sources = new Map<string, string[]>();
  for (const { from, to } of wires) {
    addTo(targets, from.box, to.box);
    addTo(sources, to.box, from.box);
  }
  const waiting = new Map(boxes.map(({ id }) => [id, sources.get(id)?.length ?? 0]));
  const ranks = new Map<string, number>();
  const release = (ready: string[]) => {
    for (const id of ready) {
      ranks.set(
        id,
        (sources.get(id) ?? []).reduce((rank, source) => Math.max(rank, (ranks.get(source) ?? -1) + 1), 0),
      );
      for (const target of targets.get(id) ?? []) {
        waiting.set(target, (waiting.get(target) ?? 0) - 1);
        if (waiting.get(target) === 0 && !ranks.has(target)) ready.push(target);
      }
    }
  };
  release(boxes.map(({ id }) => id).filter((id) => !sources.has(id)));
  // Whatever is left is in a cycle, or after one.
  for (const { id } of boxes) if (!ranks.has(id)) release([id]);
  // A box that nothing feeds sits just before its first reader.
  for (const [id, readers] of targets) {
    if (!sources.has(id)) ranks.set(id, readers.reduce((rank, to) => Math.min(rank, ranks.get(to) ?? 1), Infinity) - 1);
  }
  return ranks;
}

/** Puts each slot as near to where it wants to be as their order allows, by pooling neighbours that overlap. */
function pack(wishes: { slot: Slot; y: number }[]): void {
  const pools: { slots: Slot[]; top: number; height: number }[] = [];
  for (const { slot, y } of wishes) {
    let pool = { slots: [slot], top: y - slot.margin, height: slot.height + 2 * slot.margin };
    for (let last = pools.at(-1); last && last.top + last.height > pool.top; last = pools.at(-1)) {
      const share = pool.slots.length / (pool.slots.length + last.slots.length);
      last.top += share * (pool.top - last.height - last.top);
      last.height += pool.height;
      for (const member of pool.slots) last.slots.push(member);
      pool = last;
      pools.pop();
    }
    pools.push(pool);
  }
  for (const pool of pools) {
    let y = pool.top;
    for (const slot of pool.slots) {
      slot.y = Math.round(y + slot.margin);
      y += slot.height + 2 * slot.margin;
    }
  }
}

/** Orders and places a rank by its neighbours: those before it (-1), after it (1), or both (0). */
function settle(rank: Slot[], side: number): void {
  const wishes = rank.map((slot) => {
    let [sum, total] = [0, 0];
    for (const { other, shift, weight } of slot.pulls) {
      if ((other.rank - slot.rank) * side < 0) continue;
      sum += (other.y + shift) * weight;
      total += weight;
    }
    return { slot, y: total > 0 ? sum / total : slot.y };
  });
  pack(wishes.sort((a, b) => a.y + a.slot.height / 2 - (b.y + b.slot.height / 2)));
}

/** From one rank's left to the next one's. To be seen whole, a tall graph is spread to the shape of a screen. */
function pitchOf(ranks: Slot[][], whole: boolean): number {
  const heights = ranks.map((rank) => rank.reduce((sum, slot) => sum + slot.height + 2 * slot.margin, 0));
  return Math.max(BOX_WIDTH + RANK_GAP, whole ? Math.round((SCREEN_SHAPE * Math.max(...heights)) / ranks.length) : 0);
}

function pathThrough(stops: Stop[], pitch: number): string {
  let path = "";
  let last: Point | undefined;
  for (const { slot, offset } of stops) {
    const [x, y] = [slot.rank * pitch, slot.y + offset];
    if (last) {
      const bend = Math.max(RANK_GAP, x - last.x) * 0.55;
      path += `${path ? `H${last.x}` : `M${last.x} ${last.y}`}C${last.x + bend} ${last.y} ${x - bend} ${y} ${x} ${y}`;
    }
    last = { x: x + BOX_WIDTH, y };
  }
  return path;
}

export function layOut(boxes: Box[], wires: Wire[], whole: boolean): Layout {
  const ranks = rankBoxes(boxes, wires);
  const slots = new Map<string, Slot>();
  const columns = new Map<number, Slot[]>();
  const slotFor = (key: string, rank = 0, height = 0): Slot => {
    let slot = slots.get(key);
    if (slot) return slot;
    slot = { rank, y: 0, height, margin: height > 0 ? BOX_MARGIN : LANE_MARGIN, pulls: [] };
    slots.set(key, slot);
    addTo(columns, rank, slot);
    return slot;
  };
  for (const { id, height } of boxes) slotFor(id, ranks.get(id), height);

  const routes = wires.map(({ from, to, weight }) => {
    let last = { slot: slotFor(from.box), offset: from.offset };
    const stops = [last];
    const extend = (slot: Slot, offset: number) => {
      slot.pulls.push({ other: last.slot, shift: last.offset - offset, weight });
      last.slot.pulls.push({ other: slot, shift: offset - last.offset, weight });
      stops.push((last = { slot, offset }));
    };
    const end = slotFor(to.box);
    // Wires from one port share their lanes. Wires from two never do, so no line can be misread.
    while (last.slot.rank + 1 < end.rank && end.rank - last.slot.rank <= MAX_LANES) {
      extend(slotFor(`${from.box}\0${from.offset}\0${last.slot.rank}`, last.slot.rank + 1), 0);
    }
    extend(end, to.offset);
    return stops;
  });

  const filled = [...columns].sort(([a], [b]) => a - b).map(([, rank]) => rank);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const forward = sweep % 2 === 0;
    const side = sweep >= SWEEPS - 2 ? 0 : forward ? -1 : 1;
    for (const rank of forward ? filled : filled.toReversed()) settle(rank, side);
  }
  const pitch = pitchOf(filled, whole);
  return {
    positions: new Map(boxes.map(({ id }) => [id, { x: slotFor(id).rank * pitch, y: slotFor(id).y }])),
    paths: routes.map((stops) => pathThrough(stops, pitch)),
  };
}
