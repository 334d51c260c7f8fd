import { useCallback, useMemo } from "react";
import type { Diagnostic, DraftResult, NodeSummary, Relation } from "../api/documents";
import { Icon } from "../shell/Icon";
import { CopyButton, DiagnosticList, Empty, Message, NameLink, Problem, Some, Table } from "../shell/parts";
import type { Draft, Drafts } from "../state/drafts";
import { useExplorer } from "../state/explorer";
import { useResource } from "../state/resource";
import { countOf } from "../text";
import { Origin } from "./ColumnsTab";
import { Editor } from "./Editor";
import { Changes, changesBetween } from "./SchemaTab";

function isSqlFile(file: string | null): boolean {
  return file?.toLowerCase().endsWith(".sql") ?? true;
}

function typedNames({ columns }: Relation) {
  return columns.map(({ name, type }) => ({ name, type: type ?? "unknown" }));
}

/** Another model's saved text, with the errors that the draft causes in it. */
function Excerpt({ node, diagnostics }: { node: NodeSummary; diagnostics: Diagnostic[] }) {
  const { store } = useExplorer();
  const { name, file } = node;
  const sql = useResource(useCallback(() => store.load([name]), [store, name])).value?.get(name)?.sql;
  const own = useMemo(() => diagnostics.filter((found) => found.file === file), [diagnostics, file]);
  const line = own[0]?.line;
  if (!sql) return null;
  return (
    <div className="excerpt">
      <Editor
        key={`${line ?? 0} ${sql}`}
        label={file ?? name}
        initial={sql}
        isSql={isSqlFile(file)}
        line={line}
        diagnostics={own}
      />
    </div>
  );
}

/** Each is underlined in its own file, unless that is the draft's. */
function Caused({ diagnostics, drafted }: { diagnostics: Diagnostic[]; drafted: string }) {
  const files = new Set(diagnostics.map(({ file }) => file));
  const others = useExplorer().overview.nodes.filter(
    ({ name, kind, file, implied }) => kind === "model" && !implied && name !== drafted && files.has(file),
  );
  return (
    <>
      <DiagnosticList diagnostics={diagnostics} />
      {others.map((node) => (
        <Excerpt key={node.name} node={node} diagnostics={diagnostics} />
      ))}
    </>
  );
}

function MayBreak({ readers }: { readers: DraftResult["may_break"] }) {
  if (readers.length === 0) return null;
  return (
    <section aria-label="May break">
      <h3 className="status warned">May break {countOf(readers.length, "model")}</h3>
      {readers.map(({ name, reason, columns }) => (
        <p key={name}>
          <NameLink relation={name} /> may read {columns.join(", ")}: <Message text={reason} />
        </p>
      ))}
    </section>
  );
}

function Breaks({ result: { breaks, may_break }, drafted }: { result: DraftResult; drafted: string }) {
  if (breaks.length === 0) return may_break.length === 0 && <p className="status built">Breaks nothing downstream</p>;
  return (
    <section aria-label="Breaks">
      <h3 className="status failed">Would break {countOf(breaks.length, "model")}</h3>
      <Some items={breaks} step={10}>
        {(some) =>
          some.map(({ name, diagnostics }) => (
            <div key={name}>
              <NameLink relation={name} />
              {diagnostics.length === 0 && <span className="muted"> reads a broken model</span>}
              <Caused diagnostics={diagnostics} drafted={drafted} />
            </div>
          ))
        }
      </Some>
    </section>
  );
}

function DraftReport({ draft, relation }: { draft: Draft; relation: Relation }) {
  const { store } = useExplorer();
  const { name } = relation;
  const saved = useResource(useCallback(() => store.load([name]), [store, name])).value?.get(name);
  const { answer, lastBound } = draft;
  if (!answer) return <Empty>Checking…</Empty>;
  return (
    <section aria-label="Draft results" aria-busy={answer.sql !== draft.sql}>
      <Problem text={answer.error} />
      {answer.result && <Caused diagnostics={answer.result.diagnostics} drafted={name} />}
      {answer.result?.bound ? (
        <>
          <Breaks result={answer.result} drafted={name} />
          <MayBreak readers={answer.result.may_break} />
        </>
      ) : (
        lastBound && <p className="muted">The graph and these columns are from the last draft that bound.</p>
      )}
      {lastBound && (
        <>
          {saved && <Changes changes={changesBetween(typedNames(saved), typedNames(relation))} />}
          <Table label="Draft columns" heads={["Column", "Type", "From"]}>
            {relation.columns.map((column, index) => (
              <tr key={index}>
                <td>
                  <NameLink relation={name} column={column.name}>
                    {column.name}
                  </NameLink>
                </td>
                <td className="type">{column.type}</td>
                <td>
                  <Origin column={column} />
                </td>
              </tr>
            ))}
          </Table>
        </>
      )}
    </section>
  );
}

interface Props {
  node: NodeSummary;
  relation: Relation;
  drafts: Drafts;
  column?: string;
}

export function SqlTab({ node, relation, drafts, column }: Props) {
  const { overview, backend } = useExplorer();
  const diagnostics = useMemo(() => overview.diagnostics.filter(({ file }) => file === node.file), [overview, node]);
  const { sql } = relation;
  const draft = drafts.active;
  const answered = draft?.answer?.sql === draft?.sql ? draft?.answer?.result?.diagnostics : undefined;
  const marks = useMemo(() => answered?.filter(({ file }) => file === node.file), [answered, node]);
  if (sql === null) return <Empty>This model has no SQL.</Empty>;
  const line = relation.columns.find(({ name }) => name === column)?.line;
  const isSql = isSqlFile(node.file);
  const editable = backend.live && isSql && !overview.dbt;
  return (
    <div className="halves sql">
      <div className="source">
        <div className="toolbar">
          <code className="clip grow">{node.file}</code>
          <CopyButton text={() => draft?.sql ?? sql} label="Copy" />
          {editable && !draft && (
            <button className="button" onClick={() => drafts.edit(drafts.all.get(node.name)?.sql ?? sql)}>
              <Icon name="edit" />
              Edit as a draft
            </button>
          )}
        </div>
        {draft ? (
          <Editor key="draft" initial={draft.sql} isSql diagnostics={marks} onChange={drafts.edit} />
        ) : (
          <Editor key={`${line ?? 0} ${sql}`} line={line} initial={sql} isSql={isSql} diagnostics={diagnostics} />
        )}
      </div>
      {(draft ?? diagnostics.length > 0) && (
        <div>
          {draft ? <DraftReport draft={draft} relation={relation} /> : <DiagnosticList diagnostics={diagnostics} />}
        </div>
      )}
    </div>
  );
}
