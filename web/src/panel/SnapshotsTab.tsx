import { useCallback, useState } from "react";
import type { Backend } from "../api/backend";
import type { Snapshot } from "../api/documents";
import { Commands, Empty, Problem, Some, Table } from "../shell/parts";
import { useExplorer } from "../state/explorer";
import { useResource } from "../state/resource";
import { countOf, formatNumber, formatTime, sqlName } from "../text";
import { FromLake, NotBuilt } from "./FromLake";

function Rows({ live, table, snapshot }: { live: NonNullable<Backend["live"]>; table: string; snapshot: number }) {
  const { value, error } = useResource(useCallback(() => live.preview(table, snapshot), [live, table, snapshot]));
  if (!value) return error ? <Problem text={error} /> : <Empty>Loading…</Empty>;
  const heads = value.columns.map(({ name, type }) => (
    <>
      {name} <span className="type">{type.toLowerCase()}</span>
    </>
  ));
  return (
    <div className="preview" tabIndex={0}>
      <Table label="Preview" heads={heads}>
        {value.rows.map((row, index) => (
          <tr key={index}>
            {row.map((cell, column) => (
              <td key={column}>{cell ?? <i className="muted">NULL</i>}</td>
            ))}
          </tr>
        ))}
      </Table>
      <Empty>{`${value.truncated ? "The first " : ""}${countOf(value.rows.length, "row")}`}</Empty>
    </div>
  );
}

function Snapshots({ table, snapshots }: { table: string; snapshots: Snapshot[] }) {
  const { live } = useExplorer().backend;
  const [chosen, setChosen] = useState<number>();
  const { snapshot: shown, name = table } = snapshots.find(({ snapshot }) => snapshot === chosen) ?? snapshots[0] ?? {};
  return (
    <div className="halves snapshots">
      <div>
        <Some items={snapshots} step={100}>
          {(some) => (
            <Table label="Snapshots" heads={["Snapshot", "Written", "Operation", "Rows"]}>
              {some.map(({ snapshot, written_at, run_id, operation, rows_total }, index) => (
                <tr key={index} aria-current={snapshot === shown}>
                  <td>
                    <button className="name" aria-label={`Snapshot ${snapshot}`} onClick={() => setChosen(snapshot)}>
                      {snapshot}
                    </button>
                  </td>
                  <td className="nowrap" title={`run ${run_id}`}>
                    {formatTime(written_at)}
                  </td>
                  <td>{operation}</td>
                  <td>{formatNumber(rows_total)}</td>
                </tr>
              ))}
            </Table>
          )}
        </Some>
      </div>
      {shown !== undefined && (
        <div>
          <Commands commands={[["query", `FROM ${sqlName(name)} AT (VERSION => ${shown})`]]} label="Copy query" />
          {live ? (
            <Rows key={shown} live={live} table={table} snapshot={shown} />
          ) : (
            <Empty>
              This file holds no table data. <code>headwater serve</code> shows the rows.
            </Empty>
          )}
        </div>
      )}
    </div>
  );
}

export function SnapshotsTab({ table }: { table: string }) {
  return (
    <FromLake kind="snapshots" table={table}>
      {({ snapshots }) => (snapshots.length > 0 ? <Snapshots table={table} snapshots={snapshots} /> : <NotBuilt />)}
    </FromLake>
  );
}
