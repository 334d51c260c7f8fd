import { type KeyboardEvent, memo, useEffect, useMemo, useRef, useState } from "react";
import { STATUS_LABELS, useExplorer } from "../state/explorer";
import type { Filters, Match } from "../state/filters";
import { open } from "../state/route";
import { countOf, splitName } from "../text";
import { Icon } from "./Icon";
import { KindIcon, StatusMark } from "./parts";

const ITEM_HEIGHT = 28;
/** Only the items in sight exist, since a search may find a hundred thousand columns. */
const ITEMS_DRAWN = 64;
const KINDS = { model: "Models", seed: "Seeds", source: "Sources", sink: "With sinks" };

interface Props {
  query: string;
  filters: Filters;
  matches: Match[];
  selected?: string;
  drafts: ReadonlyMap<string, unknown>;
  onQuery: (query: string) => void;
  onFilters: (filters: Filters) => void;
}

function FilterMenus({ filters, onFilters }: Pick<Props, "filters" | "onFilters">) {
  const { overview, statuses } = useExplorer();
  const menus = useMemo(() => {
    const named = (values: string[]) =>
      [...new Set(values)]
        .filter(Boolean)
        .sort()
        .map((value) => [value, value]);
    return [
      { key: "kind", all: "All kinds", options: Object.entries(KINDS) },
      { key: "schema", all: "All schemas", options: named(overview.nodes.map(({ name }) => splitName(name).schema)) },
      { key: "tag", all: "All tags", options: named(overview.nodes.flatMap(({ tags }) => tags)) },
      { key: "status", all: "Any status", options: statuses.size > 0 ? Object.entries(STATUS_LABELS) : [] },
    ] as const;
  }, [overview, statuses]);
  return (
    <div className="filters">
      {menus.map(({ key, all, options }) => (
        <select
          key={key}
          aria-label={`Filter by ${key}`}
          className={filters[key] && "set"}
          value={filters[key]}
          disabled={options.length === 0 && !filters[key]}
          onChange={(event) => onFilters({ ...filters, [key]: event.target.value })}
        >
          <option value="">{all}</option>
          {options.map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      ))}
    </div>
  );
}

function MatchName({ match: { node, column } }: { match: Match }) {
  const { schema, table } = splitName(node.name);
  return (
    <span className="clip grow" title={[node.name, column].filter(Boolean).join(".")}>
      {column ?? table} <span className="muted">{column === undefined ? schema : node.name}</span>
    </span>
  );
}

export const Sidebar = memo(function Sidebar({ query, matches, selected, drafts, onQuery, ...menus }: Props) {
  const { statuses } = useExplorer();
  const input = useRef<HTMLInputElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const [first, setFirst] = useState(0);
  const [cursor, setCursor] = useState(0);
  const active = Math.min(cursor, matches.length - 1);

  useEffect(() => {
    const focusSearch = (event: globalThis.KeyboardEvent) => {
      if (event.key !== "/" || (event.target as Element).closest("input, select, [contenteditable=true]")) return;
      event.preventDefault();
      input.current?.select();
    };
    addEventListener("keydown", focusSearch);
    return () => removeEventListener("keydown", focusSearch);
  }, []);

  const moveTo = (index: number) => {
    setCursor(index);
    const element = list.current;
    if (!element) return;
    const top = index * ITEM_HEIGHT;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + ITEM_HEIGHT - element.clientHeight));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const match = matches[active];
    if (event.key === "ArrowDown") moveTo(Math.min(active + 1, matches.length - 1));
    else if (event.key === "ArrowUp") moveTo(Math.max(active - 1, 0));
    else if (event.key === "Enter" && match) open(match.node.name, match.column);
    else if (event.key === "Escape" && query) onQuery("");
    else return;
    event.preventDefault();
  };

  return (
    <nav className="sidebar" aria-label="Tables">
      <label className="search">
        <Icon name="search" />
        <input
          ref={input}
          role="combobox"
          aria-label="Search tables and columns"
          aria-controls="matches"
          aria-expanded="true"
          aria-activedescendant={active < 0 ? undefined : `match-${active}`}
          placeholder="Search tables and columns"
          spellCheck={false}
          value={query}
          onKeyDown={onKeyDown}
          onChange={(event) => {
            onQuery(event.target.value);
            moveTo(0);
          }}
        />
        <kbd>/</kbd>
      </label>
      <FilterMenus {...menus} />
      <div
        className="matches"
        ref={list}
        tabIndex={-1}
        onScroll={(event) => setFirst(Math.floor(event.currentTarget.scrollTop / ITEM_HEIGHT))}
      >
        <ul id="matches" role="listbox" aria-label="Matches" style={{ height: matches.length * ITEM_HEIGHT }}>
          {matches.slice(first, first + ITEMS_DRAWN).map((match, offset) => (
            <li
              key={first + offset}
              id={`match-${first + offset}`}
              role="option"
              aria-selected={match.node.name === selected && match.column === undefined}
              className={first + offset === active ? "cursor" : undefined}
              style={{ top: (first + offset) * ITEM_HEIGHT, height: ITEM_HEIGHT }}
              onClick={() => open(match.node.name, match.column)}
            >
              {match.column === undefined ? <KindIcon node={match.node} /> : <Icon name="mapped" />}
              <MatchName match={match} />
              {drafts.has(match.node.name) && <span className="chip draft">draft</span>}
              <StatusMark status={statuses.get(match.node.name)} />
            </li>
          ))}
        </ul>
      </div>
      <p className="count" role="status">
        {countOf(matches.length, query ? "result" : "table")}
      </p>
    </nav>
  );
});
