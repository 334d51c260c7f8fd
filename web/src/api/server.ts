import { recall, remember } from "../state/storage";
import type { Backend } from "./backend";
import type { Diagnostic, Relation, Run } from "./documents";

const RELATIONS_PER_REQUEST = 500;
const TIMEOUT_MS = 120_000;

let pageToken: string | null = null;

/** Moves the token out of the address, so that a copied link does not carry it. Other tabs find it in storage. */
function takeToken(): void {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const token = fragment.get("token");
  if (token === null) return;
  pageToken = token;
  remember("token", token);
  fragment.delete("token");
  history.replaceState(null, "", `#${fragment.toString()}`);
}

async function call<T>(route: string, query: Record<string, string> = {}, body?: object): Promise<T> {
  const response = await fetch(`/api/${route}?${new URLSearchParams(query).toString()}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${recall("token") ?? pageToken ?? ""}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("the server does not answer; is `headwater serve` still running?");
  });
  const document = (await response.json()) as T & { diagnostics?: Diagnostic[] };
  if (response.ok) return document;
  const problem = document.diagnostics?.[0];
  throw new Error([problem?.message ?? response.statusText, problem?.help].filter(Boolean).join("; "));
}

async function relations(names: string[]): Promise<Relation[]> {
  const found: Relation[] = [];
  for (let start = 0; start < names.length; start += RELATIONS_PER_REQUEST) {
    const body = { names: names.slice(start, start + RELATIONS_PER_REQUEST) };
    found.push(...(await call<{ relations: Relation[] }>("relations", {}, body)).relations);
  }
  return found;
}

export function serverBackend(): Backend {
  takeToken();
  addEventListener("hashchange", takeToken);
  return {
    overview: () => call("project"),
    relations,
    latestRuns: async () => (await call<{ runs: Run[] }>("runs")).runs,
    history: (kind, table) => call(kind, { table }),
    live: {
      revision: () => call("revision"),
      status: (table) => call("status", { table }),
      preview: (table, snapshot) => call("preview", { table, snapshot: String(snapshot) }),
      draft: (model, sql) => call("draft", {}, { model, sql }),
    },
  };
}
