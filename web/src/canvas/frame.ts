import type { Viewport } from "@xyflow/react";
import { BOX_WIDTH } from "../graph/layout";
import type { Scene } from "../graph/scene";

export interface Size {
  width: number;
  height: number;
}

/** Clear of the controls above and the legend below. */
const PADDING = { x: 40, y: 48 };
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

/** Shows everything, or else what is not dimmed, or else as much as stays readable around the open model. */
export function frame({ cards }: Scene, { width, height }: Size): Viewport {
  if (cards.length === 0) return { x: 0, y: 0, zoom: 1 };
  const selected = cards.find((card) => card.selected);
  const fitOf = ({ left, right, top, bottom }: ReturnType<typeof bounds>) =>
    Math.min((width - 2 * PADDING.x) / (right - left), (height - 2 * PADDING.y) / (bottom - top));
  const whole = !selected || fitOf(bounds(cards)) >= ROOMY_ZOOM;
  const all = bounds(whole ? cards : cards.filter((card) => !card.dimmed));
  const fit = fitOf(all);
  const zoom = Math.min(1, Math.max(fit, selected ? READABLE_ZOOM : 0.02));
  const focus = selected ? bounds([selected]) : all;
  const centre = { x: ((focus.left + focus.right) / 2) * zoom, y: ((focus.top + focus.bottom) / 2) * zoom };
  return {
    x: Math.round(offset(centre.x, all.left * zoom, all.right * zoom, width, PADDING.x)),
    y: Math.round(offset(centre.y, all.top * zoom, all.bottom * zoom, height, PADDING.y)),
    zoom,
  };
}
