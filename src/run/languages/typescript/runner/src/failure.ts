/** From whatever a model threw, a message and a place in its files. */

import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { type Failure, Refusal } from "./protocol";

const MOST_FRAMES = 8;
const NOT_FOUND = /Cannot find (package|module)|Could not find|not a dependency|Module not found/;

/** Bun reports errors of syntax so, one by one or as an aggregate. */
interface BuildMessage {
  message?: string;
  position?: { file: string; line: number } | null;
  errors?: unknown[];
}

function spellings(file: string): string[] {
  try {
    return [file, realpathSync(file)].flatMap((path) => [path, pathToFileURL(path).href]);
  } catch {
    return [file];
  }
}

/** The first "FILE:LINE" in `text` that is in one of `files`. */
function firstPlace(text: string, files: string[]): Pick<Failure, "file" | "line"> {
  const places = files.flatMap((path, file) =>
    spellings(path).flatMap((spelling) => {
      const at = text.indexOf(`${spelling}:`);
      const line = at < 0 ? NaN : parseInt(text.slice(at + spelling.length + 1));
      return line > 0 ? [{ at, file, line }] : [];
    }),
  );
  const [first] = places.sort((a, b) => a.at - b.at);
  return first ? { file: first.file, line: first.line } : {};
}

export function explain(thrown: unknown, files: string[]): Failure {
  if (thrown instanceof Refusal) return { ...thrown.failure, ...firstPlace(thrown.stack ?? "", files) };
  const built = (thrown ?? {}) as BuildMessage;
  if ((built.errors?.[0] as BuildMessage | undefined)?.position) return explain(built.errors?.[0], files);
  const stack = thrown instanceof Error ? (thrown.stack ?? "") : "";
  const message =
    thrown instanceof Error
      ? `${thrown.name}: ${thrown.message}`
      : (built.message ?? `it threw ${inspect(thrown, { maxStringLength: null })}`);
  const position = built.position ? `${built.position.file}:${built.position.line}` : "";
  const frames = stack.split("\n").filter((line) => /^\s+at /.test(line) && !/main\.mjs|node:|ext:|native/.test(line));
  const cause = thrown instanceof Error && thrown.cause instanceof Error ? [`caused by ${String(thrown.cause)}`] : [];
  return {
    kind: "script",
    message,
    help: NOT_FOUND.test(message) ? "check the name, or install its package in the project, as with `npm install`" : "",
    details: [...cause, ...frames.slice(0, MOST_FRAMES).map((line) => line.trim())],
    ...firstPlace(`${position}\n${stack}\n${message}`, files),
  };
}
