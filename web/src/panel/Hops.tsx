import { groupBy } from "../graph/collections";
import {
  type End,
  findColumn,
  type FindRelation,
  type Flow,
  type Hop,
  keyOf,
  type Reached,
  type Unseen,
} from "../graph/follow";
import { Icon } from "../shell/Icon";
import { Empty, Message, NameLink, Some } from "../shell/parts";
import { linkTo } from "../state/route";
import { countOf, splitName } from "../text";

const HOPS_AT_FIRST = 8;
const REASONS_AT_FIRST = 3;

/** The clauses through which these hops decide rows: each once, in the file's order. */
function clausesOf(hops: Hop[]): string {
  const places = hops.flatMap(({ places }) => places ?? []).toSorted((a, b) => a.line - b.line);
  return [...new Set(places.map(({ sql }) => dedented(sql)))].join("\n");
}

/** An expression starts in the middle of its first line, so only the others carry the file's indentation. */
function dedented(sql: string): string {
  const [first = "", ...rest] = sql.split("\n");
  const indent = Math.min(...rest.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return [first, ...rest.map((line) => line.slice(indent))].join("\n");
}

function nameOf(end: End): string {
  return keyOf(end).replace("\0", ".");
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
  // Each branch of a set operation has SQL of its own.
  const hasBranches = column !== undefined && hops.length > 0 && hops.every(({ places }) => places);
  const sql = column ? !hasBranches && column.sql && dedented(column.sql) : clausesOf(hops);
  const file = relation?.sql ? relation.file : undefined;
  return (
    <li data-step={nameOf(end)}>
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
            {[file.split("/").at(-1), !hasBranches && column?.line].filter(Boolean).join(":")}
          </a>
        )}
      </div>
      {column?.description && described && <p className="description muted">{column.description}</p>}
      {sql && <pre>{sql}</pre>}
      {[...groupBy(hops, ({ from, kind }) => keyOf(from) + kind).values()].map(
        ([hop], index) =>
          hop && (
            <div
              key={index}
              className="names"
              data-from={nameOf(hop.from)}
              data-line={column && (hop.places?.[0]?.line ?? column.line)}
            >
              <span>
                ←&nbsp;
                <EndLink end={hop.from} />
              </span>
              <span className="muted">
                <Message text={hop.style === "opaque" ? `may flow: ${hop.kind}` : hop.kind.replace("_", " ")} />
              </span>
              {column && hop.places && <pre title={`line ${hop.places[0]?.line ?? ""}`}>{clausesOf([hop])}</pre>}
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

function Reasons({ unseen }: { unseen: Map<string, Unseen> }) {
  return (
    <Some items={[...unseen]} step={REASONS_AT_FIRST}>
      {(some) =>
        some.map(([key, { reason, ...end }]) => (
          <p key={key} className="unseen" data-unseen={nameOf(end)}>
            <EndLink end={end} /> is opaque: <Message text={reason} />
          </p>
        ))
      }
    </Some>
  );
}

function Consumers({ noun, reached }: { noun: string; reached: Reached[] }) {
  if (reached.length === 0) return null;
  return (
    <>
      <h3>and {countOf(reached.length, noun)}</h3>
      <Some items={reached} step={HOPS_AT_FIRST}>
        {(some) =>
          some.map(({ relation, name, effect }) => (
            <p key={`${relation} ${name}`} className="names" data-consumer={`${noun} ${relation} ${name} ${effect}`}>
              <code>{name}</code> of <NameLink relation={relation} /> <span className="muted">by {effect}</span>
            </p>
          ))
        }
      </Some>
    </>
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
      <section aria-label="Upstream" tabIndex={0}>
        <h3>Comes from {flow.unseen.upstream.size > 0 && <Incomplete />}</h3>
        <Reasons unseen={flow.unseen.upstream} />
        <Steps ends={[...sources, ...deciding]} hops={upstream} find={find} />
      </section>
      <section aria-label="Downstream" tabIndex={0}>
        <h3>
          Reaches {countOf(values.length, "value")}
          {flow.rows.size > 0 && `, and the rows of ${countOf(flow.rows.size, "table")}`}
          {flow.unseen.downstream.size > 0 && <Incomplete />}
        </h3>
        <Reasons unseen={flow.unseen.downstream} />
        {downstream.length + flow.tests.length + flow.sinks.length + flow.unseen.downstream.size === 0 && (
          <Empty>Nothing reads this column.</Empty>
        )}
        <Steps ends={downstream.map(({ to }) => to)} hops={downstream} find={find} />
        <Consumers noun="test" reached={flow.tests} />
        <Consumers noun="sink" reached={flow.sinks} />
      </section>
    </aside>
  );
}
