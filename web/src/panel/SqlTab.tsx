import { useCallback, useMemo } from "react";
import type { DraftResult, NodeSummary, Relation } from "../api/documents";
import { Icon } from "../shell/Icon";
import { CopyButton, DiagnosticList, Empty, NameLink, Problem, Some, Table } from "../shell/parts";
import type { Draft, Drafts } from "../state/drafts";
import { useExplorer } from "../state/explorer";
import { useResource } from "../state/resource";
import { countOf } from "../text";
import { Origin } from "./ColumnsTab";
import { Editor } from "./Editor";
import { Changes, changesBetween } from "./SchemaTab";

function typedNames({ columns }: Relation) {
  return columns.map(({ name, type }) => ({ name, type: type ?? "unknown" }));
}

function Breaks({ breaks }: Pick<DraftResult, "breaks">) {
  if (breaks.length === 0) return <p className="status built">Breaks nothing downstream</p>;
  return (
    <section aria-label="Breaks">
      <h3 className="status failed">Would break {countOf(breaks.length, "model")}</h3>
      <Some items={breaks} step={10}>
        {(some) =>
          some.map(({ name, diagnostics }) => (
            <div key={name}>
              <NameLink relation={name} />
              {diagnostics.length === 0 && <span className="muted"> reads a broken model</span>}
              <DiagnosticList diagnostics={diagnostics} />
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
      <DiagnosticList diagnostics={answer.result?.diagnostics ?? []} />
      {answer.result?.bound ? (
        <Breaks breaks={answer.result.breaks} />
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
  if (sql === null) return <Empty>This model has no SQL.</Empty>;
  const line = relation.columns.find(({ name }) => name === column)?.line;
  const isSql = !node.file?.endsWith(".py");
  const editable = backend.live && isSql && !overview.dbt;
  const marks = draft?.answer?.sql === draft?.sql ? draft?.answer?.result?.diagnostics : undefined;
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
