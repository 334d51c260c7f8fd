import { useCallback, useDeferredValue, useEffect, useMemo } from "react";
import type { NodeSummary } from "../api/documents";
import { Canvas } from "../canvas/Canvas";
import { buildScene } from "../graph/scene";
import { namesInScope, type Scope, scopeOf, SCOPES } from "../graph/scope";
import { Panel } from "../panel/Panel";
import { useDrafts } from "../state/drafts";
import { useExplorer } from "../state/explorer";
import { passes, search } from "../state/filters";
import { adjust, go, open, type Route, useRoute } from "../state/route";
import { useSelection } from "../state/selection";
import { countOf, formatNumber } from "../text";
import { Problem } from "./parts";
import { Sidebar } from "./Sidebar";

/** Escape leaves the editor. Elsewhere it lets go of the column, and then of the model. */
function useEscape({ relation, column }: Route): void {
  useEffect(() => {
    const back = (event: KeyboardEvent) => {
      if (event.key !== "Escape" || event.defaultPrevented) return;
      const editor = (event.target as Element).closest(".editor");
      if (editor) return editor.closest<HTMLElement>("[role=tabpanel]")?.focus();
      if (!document.querySelector(":popover-open")) open(column === undefined ? undefined : relation);
    };
    addEventListener("keydown", back);
    return () => removeEventListener("keydown", back);
  }, [relation, column]);
}

function ScopeBar({ scope, drawn, total }: { scope: Scope; drawn: number; total: number }) {
  return (
    <div className="scope-bar">
      <div className="segments" role="group" aria-label="How much to draw">
        {Object.entries(SCOPES).map(([key, label]) => (
          <button key={key} aria-pressed={key === scope} onClick={() => go({ scope: key })}>
            {label}
          </button>
        ))}
      </div>
      {drawn < total && (
        <span className="muted">
          {formatNumber(drawn)} of {countOf(total, "table")}
        </span>
      )}
    </div>
  );
}

function setQuery(search: string): void {
  adjust({ search });
}

export function Workspace({ revision }: { revision: string }) {
  const { backend, overview, statuses } = useExplorer();
  const route = useRoute();
  const drafts = useDrafts(
    backend,
    [overview.project, ...overview.arguments.slice(0, 2)].join(" "),
    route.relation ?? "",
    revision,
  );
  const bound = drafts.active?.lastBound;
  const breaks = useMemo(() => new Set(bound?.breaks.map(({ name }) => name)), [bound]);
  const selection = useSelection(route, bound);
  const { pipeline, find, node, flow } = selection;
  useEscape(route);

  const { search: query = "", kind = "", schema = "", tag = "", status = "" } = route;
  const filters = useMemo(() => ({ kind, schema, tag, status }), [kind, schema, tag, status]);
  const passesFilters = useCallback(
    (candidate: NodeSummary) => passes(candidate, statuses.get(candidate.name), filters),
    [statuses, filters],
  );
  const matches = useMemo(() => search(overview.nodes.filter(passesFilters), query), [overview, passesFilters, query]);
  const settledMatches = useDeferredValue(matches);
  const matched = useMemo(() => new Set(settledMatches.map((match) => match.node.name)), [settledMatches]);

  const selected = node?.name;
  const scope = scopeOf(route.scope, pipeline, selected);
  const { names, scene } = useMemo(() => {
    const names = namesInScope(pipeline, scope, { selected, flow, passes: passesFilters });
    // Whatever is searched for, the open table is shown among its neighbours.
    const around = new Set(
      selected
        ? [...pipeline.neighbourhood(selected), ...pipeline.inputsOf(selected), ...pipeline.readersOf(selected)]
        : [],
    );
    const matches = ({ name }: NodeSummary) => matched.has(name) || around.has(name);
    return { names, scene: buildScene({ pipeline, find, names, selected, flow, matches }) };
  }, [pipeline, find, scope, selected, flow, passesFilters, matched]);

  return (
    <div className="workspace">
      <Sidebar {...{ query, filters, matches, selected }} drafts={drafts.all} onQuery={setQuery} onFilters={adjust} />
      <main className={drafts.active && "drafting"}>
        <Problem text={route.relation && !node ? `this project has no \`${route.relation}\`` : selection.error} />
        <section className="graph" aria-label="Graph">
          <ScopeBar scope={scope} drawn={names.size} total={pipeline.nodes.size} />
          <Canvas
            scene={scene}
            find={find}
            following={flow !== undefined}
            breaks={drafts.active && breaks}
            subject={JSON.stringify([selected, flow?.start.column, scope, filters])}
          />
        </section>
        {node && <Panel node={node} selection={selection} route={route} drafts={drafts} />}
      </main>
    </div>
  );
}
