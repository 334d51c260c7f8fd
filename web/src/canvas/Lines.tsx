import { memo } from "react";
import type { End, HopStyle } from "../graph/follow";
import type { Line } from "../graph/scene";

/** Each style has its own dashes and its own head, so that none is told by colour alone. */
const STYLES: Record<HopStyle, { label: string; head: string }> = {
  value: { label: "Value", head: "M1 1 9 5 1 9z" },
  rows: { label: "Decides rows", head: "M3 1 8 5 3 9" },
  declared: { label: "Declared", head: "M0 5 4.5 1 9 5 4.5 9z" },
  opaque: { label: "Opaque: may flow", head: "M5 2a3 3 0 1 0 0 6 3 3 0 0 0 0-6" },
};

function nameOf({ relation, column }: End): string {
  return column === undefined ? relation.replace("\n", " to ") : `${relation}.${column}`;
}

export const Lines = memo(function Lines({ lines, following }: { lines: Line[]; following: boolean }) {
  const plain = (near: boolean) =>
    lines.flatMap(({ hop, path, touchesSelection }) => (!hop && touchesSelection === near ? path : [])).join("");
  return (
    <svg className={following ? "lines following" : "lines"} aria-hidden="true">
      {Object.entries(STYLES).map(([style, { head }]) => (
        <marker
          key={style}
          id={`head-${style}`}
          className={`hop ${style}`}
          markerUnits="userSpaceOnUse"
          {...{ markerWidth: 10, markerHeight: 10, refX: 9, refY: 5 }}
        >
          <path d={head} />
        </marker>
      ))}
      <path className="reads" d={plain(false)} />
      <path className="reads near" d={plain(true)} />
      {lines.map(
        ({ hop, path }, index) =>
          hop && (
            <path key={index} className={`hop ${hop.style}`} d={path} markerEnd={`url(#head-${hop.style})`}>
              <title>{`${nameOf(hop.from)} → ${nameOf(hop.to)}: ${hop.kind}`}</title>
            </path>
          ),
      )}
    </svg>
  );
});

export function Legend() {
  return (
    <ul className="legend" aria-label="Legend">
      {Object.entries(STYLES).map(([style, { label }]) => (
        <li key={style}>
          <svg width="36" height="10" aria-hidden="true">
            <path className={`hop ${style}`} d="M1 5H35" markerEnd={`url(#head-${style})`} />
          </svg>
          {label}
        </li>
      ))}
      <li>
        <span className="opaque-end">?</span>Opaque end
      </li>
    </ul>
  );
}
