import type { Viewport } from "@xyflow/react";
import { BOX_WIDTH } from "../graph/layout";
import type { Scene } from "../graph/scene";

export interface Size {
  width: number;
  height: number;
}

/** Clear of the controls above and the legend below. */
const PADDING = { x: 40, y: 48 };
export const MIN_ZOOM = 0.02;
export const MAX_ZOOM = 1.6;
const KEY_STEP = 80;
const KEY_ZOOM = 1.25;
const READABLE_ZOOM = 0.7;
const ROOMY_ZOOM = 0.8;

function bounds(cards: Scene["cards"]) {
  const [xs, ys] = [cards.flatMap(({ x }) => [x, x + BOX_WIDTH]), cards.flatMap(({ y, height }) => [y, y + height])];
  return { left: Math.min(...xs), right: Math.max(...xs), top: Math.min(...ys), bottom: Math.max(...ys) };
}

/** The offset that centres `focus` on one axis, without leaving empty room beyond what there is to show. */
function offset(focus: number, low: number, high: number, room: number, padding: number): number {
  if (high - low <= room - 2 * padding) return (room - low - high) / 2;
  return Math.min(padding - low, Math.max(room - padding - high, room / 2 - focus));
}

/** Shows everything, or else what is not dimmed, or else what is essential and as much more as stays readable. */
export function frame({ cards }: Scene, { width, height }: Size): Viewport {
  if (cards.length === 0) return { x: 0, y: 0, zoom: 1 };
  const selected = cards.find((card) => card.selected);
  const fitOf = ({ left, right, top, bottom }: ReturnType<typeof bounds>) =>
    Math.min((width - 2 * PADDING.x) / (right - left), (height - 2 * PADDING.y) / (bottom - top));
  const whole = !selected || fitOf(bounds(cards)) >= ROOMY_ZOOM;
  const all = bounds(whole ? cards : cards.filter((card) => !card.dimmed));
  const focus = selected ? bounds(cards.filter((card) => card.essential)) : all;
  const zoom = Math.max(MIN_ZOOM, Math.min(1, fitOf(focus), Math.max(fitOf(all), READABLE_ZOOM)));
  const centre = { x: ((focus.left + focus.right) / 2) * zoom, y: ((focus.top + focus.bottom) / 2) * zoom };
  return {
    x: Math.round(offset(centre.x, all.left * zoom, all.right * zoom, width, PADDING.x)),
    y: Math.round(offset(centre.y, all.top * zoom, all.bottom * zoom, height, PADDING.y)),
    zoom,
  };
}

/** Where a key moves the view, if it does. */
export function stepped({ x, y, zoom }: Viewport, key: string, { width, height }: Size): Viewport | undefined {
  const [right, down] = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[key] ?? [];
  if (right !== undefined && down !== undefined) return { x: x + right * KEY_STEP, y: y + down * KEY_STEP, zoom };
  const factor = { "+": KEY_ZOOM, "=": KEY_ZOOM, "-": 1 / KEY_ZOOM }[key];
  if (factor === undefined) return undefined;
  const next = Math.min(MAX_ZOOM, Math.max(MIN_ZOOM, zoom * factor));
  const about = (at: number, room: number) => room / 2 - ((room / 2 - at) * next) / zoom;
  return { x: about(x, width), y: about(y, height), zoom: next };
}
