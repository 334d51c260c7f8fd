import type { Column, NodeSummary, Relation } from "../api/documents";
import { groupBy } from "../graph/collections";
import { DiagnosticList, Empty, Message, NameLink, Some, Table } from "../shell/parts";
import { useExplorer } from "../state/explorer";
import type { Selection } from "../state/selection";
import { inputName } from "../text";

export function Origin({ column }: { column: Column }) {
  const inputs = [...groupBy(column.inputs, inputName)];
  return (
    <span className="names">
      {column.origin !== "derived" && <span className={`chip ${column.origin}`}>{column.origin}</span>}
      {column.declared && <span className="chip declared">declared</span>}
      {column.reason && (
        <span className="muted">
          <Message text={column.reason} />
        </span>
      )}
      {inputs.map(
        ([name, [input]]) =>
          input && (
            <NameLink key={name} relation={input.relation} column={input.column}>
              {name}
            </NameLink>
          ),
      )}
    </span>
  );
}

function Names({ label, names }: { label: string; names: string[] }) {
  if (names.length === 0) return null;
  return (
    <p className="names">
      <span className="muted">{label}</span>
      <Some items={names} step={12}>
        {(some) => some.map((name) => <NameLink key={name} relation={name} />)}
      </Some>
    </p>
  );
}

interface Props {
  node: NodeSummary;
  relation: Relation;
  selection: Selection;
  selected?: string;
}

export function ColumnsTab({ node, relation, selection: { pipeline, flow }, selected }: Props) {
  const { overview } = useExplorer();
  const diagnostics = overview.diagnostics.filter(({ file }) => node.kind !== "source" && file && file === node.file);
  const itself = [node.name].filter(pipeline.readsItself);
  const described = !flow && relation.columns.some(({ description }) => description);
  return (
    <>
      {relation.description && <p className="description">{relation.description}</p>}
      <DiagnosticList diagnostics={diagnostics} />
      {relation.columns.length > 0 && (
        <Table
          label="Columns"
          heads={["Column", "Type", "Nulls", ...(flow ? [] : ["From"]), described && "Description"]}
        >
          {relation.columns.map((column, index) => (
            <tr key={index} aria-current={column.name === selected}>
              <td>
                <NameLink relation={node.name} column={column.name}>
                  {column.name}
                </NameLink>
              </td>
              <td className="type">{column.type ?? "unknown"}</td>
              <td className={column.nullable ? "muted nowrap" : "nowrap"}>
                {column.nullable ? "nullable" : "not null"}
              </td>
              {!flow && (
                <td>
                  <Origin column={column} />
                </td>
              )}
              <td className="description">{described && column.description}</td>
            </tr>
          ))}
        </Table>
      )}
      {relation.open && (
        <Empty>
          There may be more columns: <Message text={relation.open} />
        </Empty>
      )}
      <Names label="Reads" names={[...pipeline.inputsOf(node.name), ...itself]} />
      <Names label="Read by" names={[...pipeline.readersOf(node.name), ...itself]} />
    </>
  );
}
