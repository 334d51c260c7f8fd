import type { ReactNode, SyntheticEvent } from "react";
import { type Card, HEAD_HEIGHT, type Row, ROW_HEIGHT } from "../graph/scene";
import { Icon } from "../shell/Icon";
import { KindIcon, StatusMark } from "../shell/parts";
import { useExplorer } from "../state/explorer";
import { go, open } from "../state/route";
import { countOf, splitName } from "../text";
import type { Peek } from "./Peeked";

export interface CardProps {
  card: Card;
  draft: boolean;
  breaks: boolean;
  distant: boolean;
  onPeek: (peek?: Peek) => void;
}

function RowView({ row, relation }: { row: Row; relation: string }) {
  const style = { height: ROW_HEIGHT };
  if (row.type === "more") {
    return (
      <button className="row muted" style={style} onClick={() => go({ tab: undefined })}>
        {countOf(row.count, "more column")}
      </button>
    );
  }
  if (row.type === "rows") {
    return (
      <div className="row rows" style={style} data-affected={row.affected}>
        <Icon name="rows" />
        {row.affected ? "rows, so every column" : "its rows"}
      </div>
    );
  }
  const selected = row.role === "selected";
  return (
    <button
      className="row"
      style={style}
      data-column={row.name}
      data-role={row.role}
      aria-pressed={selected}
      title={`${row.name} ${row.column?.type ?? ""}`}
      onClick={() => open(relation, selected ? undefined : row.name)}
    >
      {row.column?.origin === "opaque" && (
        <span className="opaque-end" role="img" aria-label="opaque" title={row.column.reason}>
          ?
        </span>
      )}
      <span className="clip grow">{row.name}</span>
      <span className="clip type">{row.column?.type?.toLowerCase()}</span>
    </button>
  );
}

function Badge(props: Pick<CardProps, "onPeek"> & Omit<Peek, "anchor"> & { label: string; children: ReactNode }) {
  const { name, what, label, children, onPeek } = props;
  const show = (event: SyntheticEvent) => onPeek({ name, what, anchor: event.currentTarget.getBoundingClientRect() });
  const hide = () => onPeek();
  return (
    <button
      className="badge"
      aria-label={label}
      aria-describedby="peek"
      {...{ onMouseEnter: show, onFocus: show, onMouseLeave: hide, onBlur: hide }}
      onClick={() => {
        hide();
        open(name);
      }}
    >
      <Icon name={what} />
      {children}
    </button>
  );
}

function SinkHead({ model, sink }: { model: string; sink: string }) {
  const [connection = "", ...entity] = sink.split(" ");
  return (
    <div className="head" style={{ height: HEAD_HEIGHT }}>
      <button className="title" title={sink} aria-label={`sink ${sink}`} onClick={() => open(model)}>
        <span className="kind sink">
          <Icon name="sink" />
        </span>
        <span className="clip grow">{entity.join(" ") || connection}</span>
      </button>
      <div className="facts">sink · {connection}</div>
    </div>
  );
}

function NodeHead({ card: { node }, draft, breaks, onPeek }: CardProps) {
  const status = useExplorer().statuses.get(node.name);
  const { schema, table } = splitName(node.name);
  // The icon tells a table from a view.
  const manner = node.kind === "model" ? node.materialized.replace(/^(table|view)$/, "") : node.kind;
  const badge = { name: node.name, onPeek };
  return (
    <div className="head" style={{ height: HEAD_HEIGHT }}>
      <button className="title" title={node.name} aria-label={node.name} onClick={() => open(node.name)}>
        <KindIcon node={node} />
        <span className="clip grow">{table}</span>
        {draft && <span className="chip draft">draft</span>}
        {breaks && <span className="chip breaks">would break</span>}
        {!draft && !breaks && <StatusMark status={status} />}
      </button>
      <div className="facts">
        <span className="clip grow">{[schema, manner].filter(Boolean).join(" · ")}</span>
        {node.kind === "model" && node.columns.length > 0 && (
          <Badge {...badge} what="mapped" label={`${node.mapped} of ${countOf(node.columns.length, "column")} mapped`}>
            {node.mapped}/{node.columns.length}
          </Badge>
        )}
        {node.tests > 0 && (
          <Badge {...badge} what="test" label={countOf(node.tests, "test")}>
            {node.tests}
          </Badge>
        )}
      </div>
    </div>
  );
}

export function CardView(props: CardProps) {
  const { card, draft, distant } = props;
  const kind = card.sink === undefined ? card.node.kind : "sink";
  const flags = { selected: card.selected, dimmed: card.dimmed, draft, distant };
  const className = ["card", kind, ...Object.entries(flags).flatMap(([flag, on]) => (on ? flag : []))].join(" ");
  if (distant)
    return <button className={className} title={card.id} aria-label={card.id} onClick={() => open(card.node.name)} />;
  return (
    <div className={className} data-relation={card.sink ?? card.id}>
      {card.sink === undefined ? <NodeHead {...props} /> : <SinkHead model={card.node.name} sink={card.sink} />}
      {card.rows.length > 0 && (
        <div className="list">
          {card.rows.map((row) => (
            <RowView key={row.type === "column" ? `.${row.name}` : row.type} row={row} relation={card.id} />
          ))}
        </div>
      )}
      {card.hidden.map(
        (count, side) =>
          count > 0 && (
            <span key={side} className={`beyond ${side ? "after" : "before"}`} title={`${count} more not drawn`}>
              +{count}
            </span>
          ),
      )}
    </div>
  );
}
