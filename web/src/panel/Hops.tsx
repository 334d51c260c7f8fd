import type { Relation } from "../api/documents";
import { groupBy } from "../graph/collections";
import { type End, findColumn, type FindRelation, type Flow, type Hop, keyOf } from "../graph/follow";
import { Icon } from "../shell/Icon";
import { Empty, Message, NameLink, Some } from "../shell/parts";
import { linkTo } from "../state/route";
import { countOf, splitName } from "../text";

const HOPS_AT_FIRST = 8;
const MAX_CLAUSE_LINES = 6;
const CLAUSE = /\b(where|on|using|join|group\s+by|order\s+by|having|qualify|distinct|and|or|unnest)\b/i;

/** No position is recorded for a row influence, so this shows the clauses that name its columns. */
function clausesNaming(relation: Relation | undefined, hops: Hop[]): string {
  const columns = hops.flatMap(({ from }) => from.column?.toLowerCase() ?? []);
  return (relation?.sql ?? "")
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => !line.startsWith("--") && CLAUSE.test(line))
    .filter((line) => /\bgroup\s+by\b/i.test(line) || columns.some((column) => line.toLowerCase().includes(column)))
    .slice(0, MAX_CLAUSE_LINES)
    .join("\n");
}

/** An expression starts in the middle of its first line, so only the others carry the file's indentation. */
function dedented(sql: string): string {
  const [first = "", ...rest] = sql.split("\n");
  const indent = Math.min(...rest.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return [first, ...rest.map((line) => line.slice(indent))].join("\n");
}

function EndLink({ end }: { end: End }) {
  const { schema, table } = splitName(end.relation);
  return (
    <NameLink {...end}>
      {schema && <span className="muted">{schema}.</span>}
      <wbr />
      {table}
      <wbr />
      {end.column !== undefined && `.${end.column}`}
    </NameLink>
  );
}

/** One column or one table's rows, with the hops that lead into it. */
function Step({ end, hops, find, described }: { end: End; hops: Hop[]; find: FindRelation; described: boolean }) {
  const relation = find(end.relation);
  const column = findColumn(find, end);
  const named = hops.some(({ from, style }) => from.column !== undefined && style === "rows");
  const sql = column ? column.sql : named && clausesNaming(relation, hops);
  const file = relation?.sql ? relation.file : undefined;
  return (
    <li data-step={keyOf(end).replace("\0", ".")}>
      <div className="names">
        <strong>
          {end.column === undefined && "Rows of "}
          <EndLink end={end} />
        </strong>
        {column && column.origin !== "derived" && <span className={`chip ${column.origin}`}>{column.origin}</span>}
        {column?.declared && <span className="chip declared">declared</span>}
        {file && (
          <a
            className="place clip"
            title={file}
            href={linkTo({ relation: end.relation, column: end.column, tab: "sql" })}
          >
            {[file.split("/").at(-1), column?.line].filter(Boolean).join(":")}
          </a>
        )}
      </div>
      {column?.description && described && <p className="description muted">{column.description}</p>}
      {sql && <pre>{dedented(sql)}</pre>}
      {column?.reason && hops.every(({ style }) => style !== "opaque") && <Message text={column.reason} />}
      {[...groupBy(hops, ({ from, kind }) => keyOf(from) + kind).values()].map(
        ([hop], index) =>
          hop && (
            <div key={index} className="names">
              <span>
                ←&nbsp;
                <EndLink end={hop.from} />
              </span>
              <span className="muted">
                <Message text={hop.style === "opaque" ? `may flow: ${hop.kind}` : hop.kind.replace("_", " ")} />
              </span>
            </div>
          ),
      )}
    </li>
  );
}

function Steps({ ends, hops, find }: { ends: End[]; hops: Hop[]; find: FindRelation }) {
  const into = groupBy(hops, ({ to }) => keyOf(to));
  return (
    <Some items={[...new Map(ends.map((end) => [keyOf(end), end]))]} step={HOPS_AT_FIRST}>
      {(some) => (
        <ol>
          {some.map(([key, end], index) => (
            <Step key={key} end={end} hops={into.get(key) ?? []} find={find} described={index === 0} />
          ))}
        </ol>
      )}
    </Some>
  );
}

function Incomplete() {
  return (
    <span className="status warned">
      <Icon name="warned" /> incomplete
    </span>
  );
}

export function Hops({ flow, find }: { flow: Flow; find: FindRelation }) {
  const upstream = flow.hops.filter(({ side }) => side === "upstream");
  const downstream = flow.hops.filter(({ side }) => side === "downstream");
  const sources = [flow.start, ...upstream.filter(({ style }) => style !== "rows").map(({ from }) => from)];
  const deciding = upstream.filter(({ style }) => style === "rows").map(({ to }) => to);
  const values = [...flow.roles.values()].flatMap((roles) => [...roles.values()]).filter((role) => role === "value");
  return (
    <aside className="hops" aria-label="Hops">
      <section aria-label="Upstream">
        <h3>Comes from {sources.some((end) => findColumn(find, end)?.origin === "opaque") && <Incomplete />}</h3>
        <Steps ends={[...sources, ...deciding]} hops={upstream} find={find} />
      </section>
      <section aria-label="Downstream">
        <h3>
          Reaches {countOf(values.length, "value")}
          {flow.rows.size > 0 && `, and the rows of ${countOf(flow.rows.size, "table")}`}
          {!flow.complete && <Incomplete />}
        </h3>
        {downstream.length === 0 && flow.complete && <Empty>No model reads this column.</Empty>}
        <Steps ends={downstream.map(({ to }) => to)} hops={downstream} find={find} />
      </section>
    </aside>
  );
}
