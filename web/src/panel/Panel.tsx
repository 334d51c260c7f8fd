import { type KeyboardEvent, type PointerEvent, type ReactNode, useState } from "react";
import type { NodeSummary } from "../api/documents";
import { findColumn } from "../graph/follow";
import { Icon } from "../shell/Icon";
import { Empty, KindIcon, Problem, StatusMark } from "../shell/parts";
import type { Drafts } from "../state/drafts";
import { useExplorer } from "../state/explorer";
import { go, open, type Route } from "../state/route";
import type { Selection } from "../state/selection";
import { ColumnsTab } from "./ColumnsTab";
import { Hops } from "./Hops";
import { PartitionsTab } from "./PartitionsTab";
import { RunsTab } from "./RunsTab";
import { SchemaTab } from "./SchemaTab";
import { SnapshotsTab } from "./SnapshotsTab";
import { SqlTab } from "./SqlTab";

interface Props {
  node: NodeSummary;
  selection: Selection;
  route: Route;
  drafts: Drafts;
}

function Tabs({ labels, current }: { labels: string[]; current: string }) {
  const onKeyDown = (event: KeyboardEvent) => {
    const [at, count] = [labels.indexOf(current), labels.length];
    const next = { ArrowRight: (at + 1) % count, ArrowLeft: (at + count - 1) % count, Home: 0, End: count - 1 }[
      event.key
    ];
    if (next === undefined) return;
    go({ tab: labels[next]?.toLowerCase() });
    event.currentTarget.querySelectorAll("button")[next]?.focus();
  };
  return (
    <div className="tabs" role="tablist" onKeyDown={onKeyDown}>
      {labels.map((label) => (
        <button
          key={label}
          role="tab"
          aria-selected={label === current}
          tabIndex={label === current ? 0 : -1}
          onClick={() => go({ tab: label.toLowerCase() })}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

function Splitter({ share, onShare }: { share: number; onShare: (share: number) => void }) {
  const resize = (next: number) => onShare(Math.round(Math.min(80, Math.max(15, next))));
  const drag = (event: PointerEvent) => {
    if (event.currentTarget.hasPointerCapture(event.pointerId)) resize(100 - (100 * event.clientY) / innerHeight);
  };
  return (
    <div
      className="splitter"
      role="separator"
      aria-label="Height of the details"
      aria-valuenow={share}
      tabIndex={0}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={drag}
      onKeyDown={(event) => resize(share + ({ ArrowUp: 5, ArrowDown: -5 }[event.key] ?? 0))}
    />
  );
}

function DraftControls({ name, drafts }: { name: string; drafts: Drafts }) {
  const draft = drafts.all.get(name);
  if (!draft) return null;
  return (
    <>
      <div className="segments" role="group" aria-label="Version">
        <button aria-pressed={!draft.shown} onClick={() => drafts.show(false)}>
          Saved
        </button>
        <button aria-pressed={draft.shown} onClick={() => drafts.show(true)}>
          Draft
        </button>
      </div>
      <button className="button" onClick={drafts.discard}>
        Discard draft
      </button>
    </>
  );
}

export function Panel({ node, selection, route, drafts }: Props) {
  const { overview, statuses } = useExplorer();
  const [share, setShare] = useState(40);
  const { name } = node;
  const relation = selection.find(name);

  const tabs = new Map<string, ReactNode>();
  tabs.set("Columns", relation && <ColumnsTab {...{ node, relation, selection }} selected={route.column} />);
  if (!overview.dbt && !node.implied) {
    tabs.set("Schema", <SchemaTab table={name} />);
    tabs.set("Snapshots", <SnapshotsTab table={name} />);
    if (["partitioned", "dynamic"].includes(node.materialized)) tabs.set("Partitions", <PartitionsTab table={name} />);
    tabs.set("Runs", <RunsTab table={name} />);
  }
  if (node.kind === "model" && !node.implied)
    tabs.set("SQL", relation && <SqlTab {...{ node, relation, drafts }} column={route.column} />);
  const tab = [...tabs.keys()].find((label) => label.toLowerCase() === route.tab) ?? "Columns";
  const unknownColumn =
    route.column !== undefined && relation && !findColumn(selection.find, { relation: name, column: route.column });

  return (
    <section className="panel" aria-label="Details" style={{ height: `${share}vh` }}>
      <Splitter share={share} onShare={setShare} />
      <header>
        <KindIcon node={node} />
        <h2 className="clip">{name}</h2>
        {drafts.active ? (
          <span className="chip draft">Draft, not saved</span>
        ) : (
          <StatusMark status={statuses.get(name)} labelled />
        )}
        <Tabs labels={[...tabs.keys()]} current={tab} />
        <DraftControls name={name} drafts={drafts} />
        <button className="button plain" aria-label="Close" onClick={() => open()}>
          <Icon name="failed" />
        </button>
      </header>
      {unknownColumn && <Problem text={`\`${name}\` has no column \`${route.column ?? ""}\``} />}
      <div className="body">
        <div key={name + tab} className="tab" role="tabpanel" aria-label={tab} tabIndex={0}>
          {tabs.get(tab) ?? <Empty>{selection.error ? "Not loaded yet. Trying again." : "Loading…"}</Empty>}
        </div>
        {selection.flow && (tab === "Columns" || tab === "SQL") && (
          <Hops key={name + selection.flow.start.column} flow={selection.flow} find={selection.find} />
        )}
      </div>
    </section>
  );
}
