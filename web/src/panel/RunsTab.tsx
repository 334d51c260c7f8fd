import { useCallback } from "react";
import type { Run } from "../api/documents";
import { groupBy } from "../graph/collections";
import { StatusMark, Table } from "../shell/parts";
import { statusOfRun, useExplorer } from "../state/explorer";
import { useResource } from "../state/resource";
import { countOf, formatNumber, formatSeconds, formatTime } from "../text";
import { FromLake, NotBuilt } from "./FromLake";

function Tests({ tests }: Pick<Run, "tests">) {
  if (tests.length === 0) return <span className="muted">none</span>;
  const counts = [...groupBy(tests, ({ status }) => status)].map(([status, some]) => `${some.length} ${status}`);
  return (
    <details open={tests.some(({ failures }) => failures > 0)}>
      <summary>{counts.join(", ")}</summary>
      {tests.map(({ name, status, failures }) => (
        <div key={name}>
          <code>{name}</code> {status}
          {failures > 0 && ` on ${countOf(failures, "row")}`}
        </div>
      ))}
    </details>
  );
}

function Runs({ runs }: { runs: Run[] }) {
  const longest = Math.max(...runs.map(({ seconds }) => seconds), 0.001);
  return (
    <Table label="Runs" heads={["Finished", "Status", "Time", "Rows", "Tests and errors"]}>
      {runs.map((run, index) => (
        <tr key={index}>
          <td className="nowrap" title={`run ${run.run_id}`}>
            {formatTime(run.finished_at)}
          </td>
          <td>
            <StatusMark status={statusOfRun(run)} labelled />
          </td>
          <td className="nowrap">
            <span className="bar">
              <span style={{ width: `${(100 * run.seconds) / longest}%` }} />
            </span>
            {formatSeconds(run.seconds)}
          </td>
          <td>{formatNumber(run.rows)}</td>
          <td>
            <Tests tests={run.tests} />
            {run.error && <pre className="error">{run.error}</pre>}
          </td>
        </tr>
      ))}
    </Table>
  );
}

function NextRun({ table }: { table: string }) {
  const { backend, lakeRevision } = useExplorer();
  const load = useCallback(() => backend.live?.status(table) ?? Promise.resolve(undefined), [backend, table]);
  const planned = useResource(load, lakeRevision).value?.nodes.find(({ name }) => name === table);
  if (!planned) return null;
  return <p className="muted">{planned.stale ? `Stale: ${planned.reasons.join("; ")}.` : "Up to date."}</p>;
}

export function RunsTab({ table }: { table: string }) {
  return (
    <FromLake kind="runs" table={table}>
      {({ runs }) =>
        runs.length > 0 ? (
          <>
            <NextRun table={table} />
            <Runs runs={runs} />
          </>
        ) : (
          <NotBuilt />
        )
      }
    </FromLake>
  );
}
