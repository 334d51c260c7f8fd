/**
 * Lets Node.js import TypeScript. Sucrase keeps each line where it is, so a stack needs no source map. It serves the
 * versions that strip types themselves too, which refuse enums, and imports without an extension.
 */

import { readFileSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { transform } from "sucrase";

interface Context {
  parentURL?: string;
}

/** Each hook returns what `next` does, so it serves both `register` and `registerHooks`. */
type Next<Result> = (name: string, context: Context) => Result;

function isFile(url: URL): boolean {
  try {
    return statSync(url).isFile();
  } catch {
    return false;
  }
}

function isTypeScript(url: string): boolean {
  return url.startsWith("file:") && /\.m?ts$/i.test(new URL(url).pathname);
}

export function resolve<Result>(specifier: string, context: Context, next: Next<Result>): Result {
  const parent = context.parentURL;
  if (parent === undefined || !isTypeScript(parent) || !/^\.\.?(\/|$)/.test(specifier)) return next(specifier, context);
  const endings = [".ts", ".js", "/index.ts", "/index.js"].map((ending) => specifier + ending);
  const names = [specifier, specifier.replace(/js$/, "ts"), ...endings];
  return next(names.find((name) => isFile(new URL(name, parent))) ?? specifier, context);
}

export function load<Result>(
  url: string,
  context: Context,
  next: Next<Result>,
): Result | { format: string; source: string; shortCircuit: true } {
  if (!isTypeScript(url)) return next(url, context);
  const text = readFileSync(fileURLToPath(url), "utf8");
  try {
    const { code } = transform(text, { transforms: ["typescript"], disableESTransforms: true });
    return { format: "module", source: code, shortCircuit: true };
  } catch (thrown) {
    const { message, loc } = thrown as Error & { loc?: { line: number } };
    const error = new SyntaxError(message);
    error.stack = `${message}\n    at ${url}:${loc?.line ?? 1}`;
    throw error;
  }
}
