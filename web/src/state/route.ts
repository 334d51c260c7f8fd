import { useMemo, useSyncExternalStore } from "react";

const KEYS = ["relation", "column", "tab", "scope", "search", "kind", "schema", "tag", "status"] as const;

/** What the address says. It is all that a shared link carries. */
export type Route = Partial<Record<(typeof KEYS)[number], string>>;

function current(): Route {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(KEYS.map((key) => [key, parameters.get(key) ?? undefined]));
}

/** The address of the current view with some parts changed. */
export function linkTo(change: Route): string {
  const parts = Object.entries({ ...current(), ...change }).filter(([, value]) => Boolean(value));
  return `#${new URLSearchParams(parts).toString()}`;
}

export function go(change: Route): void {
  location.hash = linkTo(change);
}

/** The same at once, and with no step for the Back button: for what changes with each key. */
export function adjust(change: Route): void {
  history.replaceState(null, "", linkTo(change));
  dispatchEvent(new HashChangeEvent("hashchange"));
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
