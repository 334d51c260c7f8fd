import type { Input } from "./api/documents";

/** Splits at the last dot outside double quotes. A file's path has no schema. */
export function splitName(name: string): { schema: string; table: string } {
  const parts = name.includes("/") ? null : /^(.*)\.("(?:[^"]|"")*"|[^."]+)$/s.exec(name);
  return { schema: parts?.[1] ?? "", table: parts?.[2] ?? name };
}

/** A table's name as SQL. */
export function sqlName(name: string): string {
  const { schema, table } = splitName(name);
  return [schema, table].map((part) => (part.startsWith('"') ? part : `"${part}"`)).join(".");
}

export function inputName(input: Input): string {
  return [input.relation, input.column, input.field].filter(Boolean).join(".");
}

export function formatNumber(count: number | null): string {
  return count === null ? "–" : count.toLocaleString("en");
}

export function countOf(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatTime(instant: string): string {
  return `${instant.slice(0, 10)} ${instant.slice(11, 19)} UTC`;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

/** One word for a POSIX shell. */
export function shellWord(text: string): string {
  return /^[\w.:/=+-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
