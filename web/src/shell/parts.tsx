// Small pieces that several views share.

import { type ReactNode, useState } from "react";
import type { Diagnostic, NodeSummary } from "../api/documents";
import { type Status, STATUS_LABELS, useExplorer } from "../state/explorer";
import { linkTo } from "../state/route";
import { formatNumber, shellWord } from "../text";
import { Icon, type IconName } from "./Icon";

export function KindIcon({ node }: { node: NodeSummary }) {
  return (
    <span
      className={`kind ${node.kind}`}
      role="img"
      aria-label={node.kind}
      title={[node.kind, node.materialized].filter(Boolean).join(", ")}
    >
      <Icon name={node.materialized === "view" ? "view" : node.kind} />
    </span>
  );
}

export function StatusMark({ status, labelled = false }: { status?: Status; labelled?: boolean }) {
  if (!status) return null;
  const label = STATUS_LABELS[status];
  return (
    <span className={`status ${status}`} role="img" aria-label={label} title={label}>
      <Icon name={status} />
      {labelled && label}
    </span>
  );
}

/** A message of the program, whose `quoted` parts are names. */
export function Message({ text }: { text: string }) {
  return text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

export function Problem({ text }: { text?: string }) {
  if (!text) return null;
  return (
    <p className="problem" role="alert">
      <Icon name="broken" />
      <span>
        <Message text={text} />
      </span>
    </p>
  );
}

export function Empty({ children }: { children: ReactNode }) {
  return <p className="empty">{children}</p>;
}

export function DiagnosticList({ diagnostics }: { diagnostics: Diagnostic[] }) {
  return (
    <ul className="diagnostics">
      {diagnostics.map(({ severity, code, message, help, notes, file, line, column }, index) => (
        <li key={index} className={severity}>
          <strong>
            {severity} {code}
          </strong>{" "}
          <Message text={message} />
          {notes.map((note, at) => (
            <pre key={at} tabIndex={0}>
              {note}
            </pre>
          ))}
          <small>
            {[file, line, column].filter(Boolean).join(":")}
            {file && help && " · "}
            <Message text={help} />
          </small>
        </li>
      ))}
    </ul>
  );
}

export function NameLink({ relation, column, children }: { relation: string; column?: string; children?: ReactNode }) {
  return (
    <a className="name" href={linkTo({ relation, column })}>
      {children ?? (column === undefined ? relation : `${relation}.${column}`)}
    </a>
  );
}

export function CopyButton({ text, label, icon = "copy" }: { text: () => string; label: string; icon?: IconName }) {
  const [outcome, setOutcome] = useState("");
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text());
      setOutcome("Copied");
    } catch {
      setOutcome("The browser refused");
    }
    setTimeout(() => setOutcome(""), 1500);
  };
  return (
    <button className="button" aria-label={label} onClick={() => void copy()}>
      <Icon name={icon} />
      <span aria-live="polite">{outcome || label}</span>
    </button>
  );
}

function Copyable({ text, label }: { text: string; label: string }) {
  return (
    <div className="copyable">
      <code>{text}</code>
      <CopyButton text={() => text} label={label} />
    </div>
  );
}

/** Commands for a shell, one to a line, that mean the project as it is served. */
export function Commands({ commands, label }: { commands: string[][]; label: string }) {
  const { overview } = useExplorer();
  const lines = commands.map((words) => ["headwater", ...words, ...overview.arguments].map(shellWord).join(" "));
  return lines.length > 0 && <Copyable text={lines.join("\n")} label={label} />;
}

/** The first items of a list that may be very long, and a button for more. */
export function Some<T>({ items, step, children }: { items: T[]; step: number; children: (some: T[]) => ReactNode }) {
  const [count, setCount] = useState(step);
  return (
    <>
      {children(items.slice(0, count))}
      {items.length > count && (
        <button className="button more" onClick={() => setCount(count * 4)}>
          Show more ({formatNumber(items.length - count)} left)
        </button>
      )}
    </>
  );
}

export function Table({ heads, label, children }: { heads: ReactNode[]; label: string; children: ReactNode }) {
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {heads.map((head, index) => (
            <th key={index}>{head}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}
