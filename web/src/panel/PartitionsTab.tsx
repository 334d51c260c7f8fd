import { type CSSProperties, useState } from "react";
import type { History, Partition as Listed } from "../api/documents";
import { groupBy } from "../graph/collections";
import { Commands, Empty, Problem, Some } from "../shell/parts";
import { useExplorer } from "../state/explorer";
import { countOf, formatNumber } from "../text";
import { FromLake } from "./FromLake";

type Partition = Listed & { partition: string };

const SIGNS = { built: "✓", missing: "–", failed: "✕", stale: "↻" };
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/** Which characters of a label such as "2026-01-31 08:00" name its page of the calendar, and which its cell. */
const CALENDARS: Record<string, { page: number; cell: [number, number] } | undefined> = {
  hourly: { page: 10, cell: [11, 13] },
  daily: { page: 7, cell: [8, 10] },
  weekly: { page: 4, cell: [5, 10] },
  monthly: { page: 4, cell: [5, 7] },
};

function dayCell(day: string): CSSProperties {
  const weekday = (date: string) => (new Date(`${date}T00:00Z`).getUTCDay() + 6) % 7;
  const index = weekday(`${day.slice(0, 7)}-01`) + Number(day.slice(8, 10)) - 1;
  return { gridColumn: (index % 7) + 1, gridRow: Math.floor(index / 7) + 2 };
}

function Calendar({ table, grain, timezone, ...found }: History["partitions"] & { table: string }) {
  const partitions = found.partitions.map((listed) => ({ ...listed, partition: listed.partition ?? "NULL" }));
  const [picked, setPicked] = useState<string[]>([]);
  const calendar = CALENDARS[grain];
  const [from, to] = [picked.toSorted()[0], picked.toSorted().at(-1)];
  const inRange = (label: string) => from !== undefined && to !== undefined && from <= label && label <= to;
  const isChosen = ({ partition, status }: Partition) =>
    picked.length > 0 ? inRange(partition) : status === "missing" || status === "failed";
  const commands = (command: string, wanted: (window: Partition) => boolean) =>
    stretches(calendar ? partitions : [], wanted).map(([first, last]) => [
      command,
      table,
      "--from",
      first,
      "--to",
      last,
    ]);
  const rewritten = partitions.filter((window) => isChosen(window) && ["built", "stale"].includes(window.status));
  const stale = groupBy(
    partitions.filter(({ status }) => status === "stale"),
    ({ reason }) => reason ?? "",
  );
  const counts = groupBy(partitions, ({ status }) => status);
  const pages = [...groupBy(partitions, ({ partition }) => partition.slice(0, calendar?.page ?? 0))].reverse();
  const failures = partitions.filter((window) => window.error && isChosen(window));

  const cell = ({ partition, status, reason }: Partition, index: number) => (
    <button
      key={index}
      className={`cell ${status}`}
      style={grain === "daily" ? dayCell(partition) : undefined}
      aria-label={`${partition} ${status}`}
      aria-pressed={picked.length > 0 && inRange(partition)}
      title={[`${partition} ${status}`, reason].filter(Boolean).join(": ")}
      aria-disabled={!calendar}
      onClick={() => calendar && setPicked(picked.length === 1 ? [...picked, partition] : [partition])}
    >
      {partition.slice(...(calendar?.cell ?? [0]))}
      <small>{SIGNS[status]}</small>
    </button>
  );

  return (
    <>
      <p className="names">
        {Object.entries(SIGNS).map(([status, sign]) => (
          <span key={status} className={`cell ${status}`}>
            {sign} {formatNumber(counts.get(status as Partition["status"])?.length ?? 0)} {status}
          </span>
        ))}
        <span className="muted">{calendar && `${grain}, ${timezone ?? "UTC"}. Choose a first and a last window.`}</span>
      </p>
      <Commands commands={commands("run", isChosen)} label="Copy backfill command" />
      {rewritten.length > 0 && (
        <p className="status warned">
          This replaces the rows of {countOf(rewritten.length, "built window")} with what the inputs give now.
        </p>
      )}
      {stale.size > 0 && (
        <section aria-label="Stale windows">
          {[...stale].map(([reason, windows]) => (
            <p key={reason} className="muted">
              {countOf(windows.length, "stale window")}, as {reason}.
            </p>
          ))}
          <Commands commands={commands("restate", ({ status }) => status === "stale")} label="Copy restate command" />
        </section>
      )}
      {failures.slice(0, 3).map(({ partition, error }) => (
        <Problem key={partition} text={`${partition}: ${error ?? ""}`} />
      ))}
      <Some items={pages} step={12}>
        {(some) => (
          <div className={`calendar ${grain}`}>
            {some.toReversed().map(([title, members]) => (
              <section key={title} aria-label={title}>
                <h3>{title}</h3>
                <div className="cells">
                  {grain === "daily" && WEEKDAYS.map((day) => <small key={day}>{day}</small>)}
                  <Some items={members} step={400}>
                    {(listed) => listed.map(cell)}
                  </Some>
                </div>
              </section>
            ))}
          </div>
        )}
      </Some>
    </>
  );
}

/** The first and last of each run of wanted windows. A backfill rewrites all that lies between its ends. */
function stretches(partitions: Partition[], wanted: (window: Partition) => boolean): [string, string][] {
  const found: [string, string][] = [];
  let open: [string, string] | undefined;
  for (const window of partitions) {
    if (!wanted(window)) open = undefined;
    else if (open) open[1] = window.partition;
    else found.push((open = [window.partition, window.partition]));
  }
  return found;
}

export function PartitionsTab({ table }: { table: string }) {
  const none = useExplorer().backend.live ? "No partitions yet." : "This file lists no partitions for the table.";
  return (
    <FromLake kind="partitions" table={table}>
      {(found) =>
        found.partitions.length > 0 ? <Calendar key={found.grain} table={table} {...found} /> : <Empty>{none}</Empty>
      }
    </FromLake>
  );
}
