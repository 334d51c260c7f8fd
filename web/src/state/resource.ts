import { useEffect, useState } from "react";

export interface Resource<T> {
  value?: T;
  error?: string;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Calls `load` whenever it or `revision` changes, and ignores an answer that comes too late. The last value stays
 * until the next one arrives, so key the component by whatever must never show another's value.
 */
export function useResource<T>(load: () => Promise<T>, revision = ""): Resource<T> {
  const [resource, setResource] = useState<Resource<T>>({});
  useEffect(() => {
    let wanted = true;
    load().then(
      (value) => {
        if (wanted) setResource({ value });
      },
      (error: unknown) => {
        if (wanted) setResource(({ value }) => ({ value, error: messageOf(error) }));
      },
    );
    return () => {
      wanted = false;
    };
  }, [load, revision]);
  return resource;
}
