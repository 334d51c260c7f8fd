import { useEffect, useState } from "react";

const RETRY_MS = 2000;

export interface Resource<T> {
  value?: T;
  error?: string;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Calls `load` whenever it or `revision` changes, and ignores an answer that comes too late. The last value stays
 * until the next one arrives, so key the component by whatever must never show another's value. After a failure it
 * tries again, a little later each time.
 */
export function useResource<T>(load: () => Promise<T>, revision = ""): Resource<T> {
  const [resource, setResource] = useState<Resource<T>>({});
  useEffect(() => {
    let wanted = true;
    let timer = 0;
    const attempt = (pause: number) => {
      load().then(
        (value) => {
          if (wanted) setResource({ value });
        },
        (error: unknown) => {
          if (!wanted) return;
          setResource(({ value }) => ({ value, error: messageOf(error) }));
          timer = window.setTimeout(() => attempt(2 * pause), pause);
        },
      );
    };
    attempt(RETRY_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [load, revision]);
  return resource;
}
