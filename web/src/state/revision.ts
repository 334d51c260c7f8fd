import { useEffect, useState } from "react";
import type { Backend } from "../api/backend";
import type { Revision } from "../api/documents";
import { messageOf, type Resource } from "./resource";

const POLL_MS = 700;

/** Follows the project's files and the lake while the page is visible. */
export function useRevision({ live }: Backend): Resource<Revision> {
  const [value, setValue] = useState(live ? undefined : { project: "", lake: "" });
  const [error, setError] = useState<string>();
  useEffect(() => {
    if (!live) return;
    let timer = 0;
    let stopped = false;
    const poll = async (first: boolean) => {
      try {
        if (first || !document.hidden) {
          const next = await live.revision();
          setValue((last) => (last?.project === next.project && last.lake === next.lake ? last : next));
          setError(undefined);
        }
      } catch (failure) {
        setError(messageOf(failure));
      }
      if (!stopped) timer = window.setTimeout(() => void poll(false), POLL_MS);
    };
    void poll(true);
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [live]);
  return { value, error };
}
