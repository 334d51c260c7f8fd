import type { SchemaVersion, TypedName } from "../api/documents";
import { Table } from "../shell/parts";
import { formatTime } from "../text";
import { FromLake, NotBuilt } from "./FromLake";

const SIGNS = { added: "+", removed: "−", changed: "~" };

export interface Change {
  kind: keyof typeof SIGNS;
  text: string;
}

export function changesBetween(before: TypedName[], after: TypedName[]): Change[] {
  const typesOf = (columns: TypedName[]) => new Map(columns.map(({ name, type }) => [name, type]));
  const [old, current] = [typesOf(before), typesOf(after)];
  const changes: Change[] = [];
  for (const [name, type] of current) {
    const was = old.get(name);
    if (was === undefined) changes.push({ kind: "added", text: `${name} ${type}` });
    else if (was !== type) changes.push({ kind: "changed", text: `${name} ${was} → ${type}` });
  }
  for (const [name, type] of old) if (!current.has(name)) changes.push({ kind: "removed", text: `${name} ${type}` });
  const order = (names: Map<string, string>) => [...names.keys()].filter((name) => old.has(name) && current.has(name));
  if (order(old).join("\0") !== order(current).join("\0")) changes.push({ kind: "changed", text: "order of columns" });
  return changes;
}

export function Changes({ changes }: { changes: Change[] }) {
  return (
    <ul className="changes">
      {changes.map(({ kind, text }) => (
        <li key={kind + text} className={kind}>
          {SIGNS[kind]} {kind} <code>{text}</code>
        </li>
      ))}
    </ul>
  );
}

function Columns({ columns }: { columns: TypedName[] }) {
  return (
    <Table label="Schema" heads={["Column", "Type"]}>
      {columns.map(({ name, type }) => (
        <tr key={name}>
          <td className="name">{name}</td>
          <td className="type">{type}</td>
        </tr>
      ))}
    </Table>
  );
}

function Version({ version, before, current }: { version: SchemaVersion; before?: SchemaVersion; current: boolean }) {
  return (
    <li>
      <h3>
        Version {version.version} {current && <span className="chip">current</span>}
        <span className="muted">
          {formatTime(version.captured_at)}
          {version.snapshot !== null && ` · snapshot ${version.snapshot}`}
        </span>
      </h3>
      {before && <Changes changes={changesBetween(before.columns, version.columns)} />}
      <details>
        <summary>All columns</summary>
        <Columns columns={version.columns} />
      </details>
    </li>
  );
}

export function SchemaTab({ table }: { table: string }) {
  return (
    <FromLake kind="schema" table={table}>
      {({ versions }) => {
        if (!versions[0]) return <NotBuilt />;
        if (versions.length === 1) return <Columns columns={versions[0].columns} />;
        return (
          <ol className="versions">
            {versions.map((version, index) => (
              <Version key={version.version} version={version} before={versions[index + 1]} current={index === 0} />
            ))}
          </ol>
        );
      }}
    </FromLake>
  );
}
