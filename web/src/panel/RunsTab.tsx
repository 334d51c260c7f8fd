import { useCallback } from "react";
import type { Run } from "../api/documents";
import { groupBy } from "../graph/collections";
import { DiagnosticList, Message, Problem, StatusMark, Table } from "../shell/parts";
import { useExplorer } from "../state/explorer";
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

/** How the table was brought up to date, or why it was not. */
function how({ status, maintenance, windows, reasons, sinks }: Run): string {
  const parts = status === "skipped" ? ["found up to date"] : [...reasons];
  if (windows) parts.unshift(countOf(windows, "window"));
  if (maintenance) {
    const { reason, rows_added, rows_removed } = maintenance;
    const manner = [maintenance.how === "slice" ? "by a slice" : "in full", reason].filter(Boolean).join(": ");
    parts.unshift(`${manner} (${formatNumber(rows_added)} added, ${formatNumber(rows_removed)} removed)`);
  }
  return [...parts, ...sinks.map((sink) => `${sink.connection} ${sink.entity} ${sink.status}`)].join("; ");
}

function Runs({ runs }: { runs: Run[] }) {
  const longest = Math.max(...runs.map(({ seconds }) => seconds), 0.001);
  return (
    <Table label="Runs" heads={["Finished", "Status", "Time", "Rows", "How", "Tests and errors"]}>
      {runs.map((run, index) => (
        <tr key={index}>
          <td className="nowrap" title={`run ${run.run_id}`}>
            {formatTime(run.finished_at)}
          </td>
          <td>
            <StatusMark status={run.state} labelled />
          </td>
          <td className="nowrap">
            <span className="bar">
              <span style={{ width: `${(100 * run.seconds) / longest}%` }} />
            </span>
            {formatSeconds(run.seconds)}
          </td>
          <td>{formatNumber(run.rows)}</td>
          <td className="muted">
            <Message text={how(run)} />
          </td>
          <td>
            <Tests tests={run.tests} />
            <DiagnosticList diagnostics={run.diagnostics} />
            {run.error && run.diagnostics.length === 0 && <pre className="error">{run.error}</pre>}
          </td>
        </tr>
      ))}
    </Table>
  );
}

function NextRun({ table }: { table: string }) {
  const { backend, revision } = useExplorer();
  const load = useCallback(() => backend.live?.status(table) ?? Promise.resolve(undefined), [backend, table]);
  const { value, error } = useResource(load, revision);
  const planned = value?.nodes.find(({ name }) => name === table);
  if (error !== undefined || !planned) return <Problem text={error} />;
  const reasons = [...planned.reasons, ...planned.doubts].join("; ");
  return <p className="muted">{planned.stale ? `Stale: ${reasons}.` : "Up to date."}</p>;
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
