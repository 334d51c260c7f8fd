import { useEffect, useRef, useState } from "react";
import type { Backend } from "../api/backend";
import type { DraftResult } from "../api/documents";
import { messageOf } from "./resource";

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

export function useDrafts({ live }: Backend, model: string, revision: string): Drafts {
  const [all, setAll] = useState<ReadonlyMap<string, Draft>>(new Map());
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
    edit: (text) => setAll((drafts) => new Map(drafts).set(model, { ...drafts.get(model), sql: text, shown: true })),
    show: (shown) => setAll((drafts) => changed(drafts, model, { shown })),
    discard: () => setAll((drafts) => new Map([...drafts].filter(([name]) => name !== model))),
  };
}

function changed(drafts: ReadonlyMap<string, Draft>, model: string, change: Partial<Draft>) {
  const draft = drafts.get(model);
  return draft ? new Map(drafts).set(model, { ...draft, ...change }) : drafts;
}
