import { useCallback } from "react";
import type { Column } from "../api/documents";
import type { FindRelation } from "../graph/follow";
import { useExplorer } from "../state/explorer";
import { useResource } from "../state/resource";
import { formatNumber, inputName } from "../text";

const MAX_LINES = 12;
const MAX_INPUTS = 3;

/** A badge under the pointer or the keyboard's focus. */
export interface Peek {
  name: string;
  what: "mapped" | "test";
  anchor: DOMRect;
}

function mapping({ origin, inputs, reason }: Column): string {
  const names = [...new Set(inputs.map(inputName))];
  if (origin === "opaque") names.push(`opaque: ${reason ?? ""}`);
  const rest = names.length > MAX_INPUTS ? ` and ${names.length - MAX_INPUTS} more` : "";
  return names.slice(0, MAX_INPUTS).join(", ") + rest || origin;
}

export function Peeked({ peek: { name, what, anchor }, find }: { peek: Peek; find: FindRelation }) {
  const { store } = useExplorer();
  const loaded = useResource(useCallback(() => store.load([name]), [store, name]));
  const relation = find(name) ?? loaded.value?.get(name);
  if (!relation) return null;
  const lines =
    what === "test"
      ? relation.tests.map((test) => [test.name, ""])
      : relation.columns.map((column) => [column.name, `← ${mapping(column)}`]);
  const place = {
    ...(anchor.left > innerWidth / 2 ? { right: innerWidth - anchor.right } : { left: anchor.left }),
    ...(anchor.top > innerHeight / 2 ? { bottom: innerHeight - anchor.top + 6 } : { top: anchor.bottom + 6 }),
  };
  return (
    <div id="peek" className="peek" role="tooltip" style={place}>
      <strong>
        {what === "test" ? "Tests" : "Columns"} of {name}
      </strong>
      <dl>
        {lines.slice(0, MAX_LINES).map(([term, text], index) => (
          <div key={index}>
            <dt>{term}</dt> <dd>{text}</dd>
          </div>
        ))}
      </dl>
      {lines.length > MAX_LINES && <span className="muted">and {formatNumber(lines.length - MAX_LINES)} more</span>}
    </div>
  );
}
