import { useMemo, useSyncExternalStore } from "react";

/** What the address says. It is all that a shared link carries. */
export interface Route {
  relation?: string;
  column?: string;
  tab?: string;
  scope?: string;
}

function current(): Route {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const read = (key: string) => parameters.get(key) ?? undefined;
  return { relation: read("relation"), column: read("column"), tab: read("tab"), scope: read("scope") };
}

/** The address of the current view with some parts changed. */
export function linkTo(change: Route): string {
  const parts = Object.entries({ ...current(), ...change }).filter(([, value]) => Boolean(value));
  return `#${new URLSearchParams(parts).toString()}`;
}

export function go(change: Route): void {
  location.hash = linkTo(change);
}

export function open(relation?: string, column?: string): void {
  go({ relation, column });
}

function subscribe(changed: () => void): () => void {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

export function useRoute(): Route {
  const text = useSyncExternalStore(subscribe, () => JSON.stringify(current()));
  return useMemo(() => JSON.parse(text) as Route, [text]);
}
