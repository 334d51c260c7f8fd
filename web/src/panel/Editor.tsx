import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { PostgreSQL } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic as Mark, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Text } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffect, useEffectEvent, useRef } from "react";
import type { Diagnostic } from "../api/documents";

const HIGHLIGHTS = HighlightStyle.define([
  { tag: [tags.keyword, tags.null, tags.bool], class: "sql-keyword" },
  { tag: [tags.string, tags.number], class: "sql-literal" },
  { tag: tags.comment, class: "sql-comment" },
]);

function markOf(text: Text, { line, column, severity, message }: Diagnostic): Mark[] {
  if (line === null || line > text.lines) return [];
  const row = text.line(line);
  // The program counts characters, and the editor UTF-16 units.
  const before = Array.from(row.text).slice(0, (column ?? 1) - 1);
  const start = before.join("").length;
  const length = /^(?:[\p{L}\p{N}_$.]+|"[^"]*"|.?)/u.exec(row.text.slice(start))?.[0].length ?? 0;
  const from = row.from + start;
  return [{ from, to: from + length, message, severity: severity === "note" ? "info" : severity }];
}

interface Props {
  /** Read once: key the editor to replace its text. */
  initial: string;
  isSql: boolean;
  label?: string;
  /** Nothing while those of the current text are not known. */
  diagnostics?: Diagnostic[];
  /** To mark, and to bring into sight. */
  line?: number | null;
  /** Without it the text cannot be changed. */
  onChange?: (text: string) => void;
}

export function Editor({ initial, isSql, label, diagnostics, line, onChange }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const changed = useEffectEvent((text: string) => onChange?.(text));
  const create = useEffectEvent((element: Element) => {
    const extensions = [
      lineNumbers(),
      history(),
      line ? highlightActiveLine() : [],
      keymap.of([...defaultKeymap, ...historyKeymap]),
      isSql ? [PostgreSQL.language, syntaxHighlighting(HIGHLIGHTS)] : [],
      EditorState.readOnly.of(!onChange),
      EditorView.editable.of(Boolean(onChange)),
      EditorView.contentAttributes.of({ "aria-label": label ?? (onChange ? "Draft SQL" : "Saved SQL"), tabindex: "0" }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) changed(update.state.doc.toString());
      }),
    ];
    const { doc } = EditorState.create({ doc: initial });
    const anchor = line && line <= doc.lines ? doc.line(line).from : 0;
    const scrollTo = EditorView.scrollIntoView(anchor, { y: "center" });
    return new EditorView({ parent: element, doc, selection: { anchor }, scrollTo, extensions });
  });

  useEffect(() => {
    if (!parent.current) return;
    const created = (view.current = create(parent.current));
    if (!created.state.readOnly && document.activeElement === document.body) created.focus();
    return () => created.destroy();
  }, []);

  useEffect(() => {
    const state = view.current?.state;
    if (!state || !diagnostics) return;
    view.current?.dispatch(
      setDiagnostics(
        state,
        diagnostics.flatMap((diagnostic) => markOf(state.doc, diagnostic)),
      ),
    );
  }, [diagnostics]);

  return <div className="editor" ref={parent} />;
}
