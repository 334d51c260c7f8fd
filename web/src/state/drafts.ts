import { useEffect, useRef, useState } from "react";
import type { Backend } from "../api/backend";
import type { DraftResult } from "../api/documents";
import { messageOf } from "./resource";
import { recall, remember } from "./storage";

const TYPING_PAUSE_MS = 80;

export interface Draft {
  sql: string;
  /** False while the user looks at the saved model. */
  shown: boolean;
  /** The latest answer, and the text that it is about. */
  answer?: { sql: string; result?: DraftResult; error?: string };
  /** The latest answer in which the draft bound, so that the graph holds still through a half-typed word. */
  lastBound?: DraftResult;
}

export interface Drafts {
  all: ReadonlyMap<string, Draft>;
  /** The open model's draft, while it is shown. No other draft has any effect on the page. */
  active?: Draft;
  edit: (sql: string) => void;
  show: (shown: boolean) => void;
  discard: () => void;
}

function storedDrafts(key: string): Map<string, Draft> {
  try {
    const entries = JSON.parse(recall(key) ?? "[]") as [string, Partial<Draft>][];
    return new Map(
      entries.flatMap(([name, { sql, shown }]) =>
        typeof sql === "string" ? [[name, { sql, shown: shown === true }]] : [],
      ),
    );
  } catch {
    return new Map();
  }
}

/** The browser keeps the drafts under `project`, so that they outlast a reload. */
export function useDrafts({ live }: Backend, project: string, model: string, revision: string): Drafts {
  const key = `drafts.${project}`;
  const [all, setAll] = useState<ReadonlyMap<string, Draft>>(() => (live ? storedDrafts(key) : new Map()));
  // Only this model's, since another tab may have drafts of its own.
  const keep = (draft?: Pick<Draft, "sql" | "shown">) => {
    const stored = storedDrafts(key);
    if (draft) stored.set(model, draft);
    else stored.delete(model);
    remember(key, JSON.stringify([...stored]));
  };
  const inFlight = useRef(Promise.resolve());
  const draft = all.get(model);
  const active = draft?.shown ? draft : undefined;
  const sql = active?.sql;

  useEffect(() => {
    if (!live || sql === undefined) return;
    let wanted = true;
    const ask = async () => {
      if (!wanted) return;
      const answer: Draft["answer"] = await live.draft(model, sql).then(
        (result) => ({ sql, result }),
        (error: unknown) => ({ sql, error: messageOf(error) }),
      );
      const bound = answer.result?.bound ? { lastBound: answer.result } : {};
      setAll((drafts) => (wanted ? changed(drafts, model, { answer, ...bound }) : drafts));
    };
    // One request at a time, so that fast typing builds no queue on the server.
    const timer = setTimeout(() => {
      inFlight.current = inFlight.current.then(ask);
    }, TYPING_PAUSE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [live, model, sql, revision]);

  return {
    all,
    active,
    edit: (text) => {
      keep({ sql: text, shown: true });
      setAll((drafts) => new Map(drafts).set(model, { ...drafts.get(model), sql: text, shown: true }));
    },
    show: (shown) => {
      keep(draft && { sql: draft.sql, shown });
      setAll((drafts) => changed(drafts, model, { shown }));
    },
    discard: () => {
      keep();
      setAll((drafts) => new Map([...drafts].filter(([name]) => name !== model)));
    },
  };
}

function changed(drafts: ReadonlyMap<string, Draft>, model: string, change: Partial<Draft>) {
  const draft = drafts.get(model);
  return draft ? new Map(drafts).set(model, { ...draft, ...change }) : drafts;
}
