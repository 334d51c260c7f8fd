import { type CSSProperties, useState } from "react";
import type { History, Partition as Listed } from "../api/documents";
import { groupBy } from "../graph/collections";
import { Copyable, Empty, Problem, Some } from "../shell/parts";
import { useExplorer } from "../state/explorer";
import { formatNumber, shellWord } from "../text";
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
  const { target } = useExplorer().overview;
  const [picked, setPicked] = useState<string[]>([]);
  const calendar = CALENDARS[grain];
  const labels = (picked.length > 0 ? picked : unfinished(partitions)).toSorted();
  const [from, to] = [labels[0], labels.at(-1)];
  const inRange = (label: string) => from !== undefined && to !== undefined && from <= label && label <= to;
  const command = calendar && from && to && ["headwater", "run", table, "--from", from, "--to", to];
  const counts = groupBy(partitions, ({ status }) => status);
  const pages = [...groupBy(partitions, ({ partition }) => partition.slice(0, calendar?.page ?? 0))].reverse();
  const failures = partitions.filter(({ partition, error }) => error && inRange(partition));

  const cell = ({ partition, status }: Partition, index: number) => (
    <button
      key={index}
      className={`cell ${status}`}
      style={grain === "daily" ? dayCell(partition) : undefined}
      aria-label={`${partition} ${status}`}
      aria-pressed={picked.length > 0 && inRange(partition)}
      title={`${partition} ${status}`}
      disabled={!calendar}
      onClick={() => setPicked(picked.length === 1 ? [...picked, partition] : [partition])}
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
      {command && (
        <Copyable
          text={[...command, ...(target ? ["--target", target] : [])].map(shellWord).join(" ")}
          label="Copy backfill command"
        />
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

function unfinished(partitions: Partition[]): string[] {
  return partitions.filter(({ status }) => status !== "built").map(({ partition }) => partition);
}

export function PartitionsTab({ table }: { table: string }) {
  const none = useExplorer().backend.live ? "No partitions yet." : "This file lists no partitions for the table.";
  return (
    <FromLake kind="partitions" table={table}>
      {(found) => (found.partitions.length > 0 ? <Calendar table={table} {...found} /> : <Empty>{none}</Empty>)}
    </FromLake>
  );
}
