/** usage: main.mjs REQUEST. Runs one TypeScript model, on Node.js, Bun or Deno. */

import { readFileSync, writeFileSync } from "node:fs";
import modules from "node:module";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { explain } from "./failure";
import { type Outcome, Refusal, type Request } from "./protocol";
import { readRows, type Row } from "./read";
import { show } from "./values";
import { RowWriter } from "./write";

const request = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8")) as Request;
const exit = process.exit.bind(process);

/** Exits at once, since a timer or a socket that the model left open would keep the process for ever. */
function finish(outcome: Outcome): never {
  const whole = (_: string, value: unknown) =>
    typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\uFFFD") : value;
  writeFileSync(request.outcome, JSON.stringify(outcome, whole));
  return exit("error" in outcome ? 1 : 0);
}

function fail(thrown: unknown): never {
  return finish({ error: explain(thrown, request.files) });
}

function refuse(message: string, help: string): never {
  throw new Refusal({ kind: "script", message, help });
}

async function teachTypeScript(): Promise<void> {
  if ("Bun" in globalThis || "Deno" in globalThis) return;
  const hooks = pathToFileURL(request.hooks).href;
  const { register, registerHooks } = modules as Partial<typeof modules>;
  if (registerHooks) {
    registerHooks((await import(hooks)) as modules.RegisterHooksOptions);
  } else if (register) {
    register(hooks);
  } else {
    const message = `Node.js ${process.versions.node} is too old for TypeScript models`;
    throw new Refusal({ kind: "runtime", message, help: "install Node.js 20.6 or later, Bun or Deno" });
  }
}

function rows(table: string): Generator<Row, void> {
  const wanted = [table.toLowerCase(), `main.${table.toLowerCase()}`];
  const input = request.inputs.find(({ name }) => wanted.includes(name.toLowerCase()));
  if (!input) refuse(`\`${table}\` is not an input of this model`, `add \`// @reads ${table}\` at the top of the file`);
  return readRows(input);
}

/** A variable that is not declared is an error, where `undefined` would quietly compare as false. */
function variables(): Row {
  const [values = {}] = request.vars ? readRows(request.vars) : [];
  return new Proxy(values, {
    get(target, name) {
      if (typeof name === "symbol" || name in target || name === "toJSON" || name === "then") {
        return Reflect.get(target, name) as unknown;
      }
      return refuse(`\`${name}\` is not a variable of this model`, `add \`// @vars ${name}\` at the top of the file`);
    },
  });
}

async function run(): Promise<Outcome> {
  await teachTypeScript();
  const { default: model } = (await import(pathToFileURL(request.files[0]).href)) as { default?: unknown };
  if (typeof model !== "function") {
    refuse("the file's default export is not a function", "add `export default function* (inputs) { yield … }`");
  }
  const result = await (model as (inputs: object) => unknown)({
    rows,
    vars: variables(),
    partitionStart: request.window.partition_start ?? null,
    partitionEnd: request.window.partition_end ?? null,
  });
  const writer = new RowWriter(request.result);
  const isObject = typeof result === "object" && result !== null;
  let last: IteratorResult<unknown, unknown>;
  if (isObject && Symbol.asyncIterator in result) {
    const iterator = (result as AsyncIterable<unknown>)[Symbol.asyncIterator]();
    while (!(last = await iterator.next()).done) writer.add(last.value);
  } else if (isObject && Symbol.iterator in result) {
    const iterator = (result as Iterable<unknown>)[Symbol.iterator]();
    while (!(last = iterator.next()).done) writer.add(last.value instanceof Promise ? await last.value : last.value);
  } else {
    refuse(`the model returned ${show(result)}`, "return an array of rows, or yield them");
  }
  if (typeof last.value === "object" && last.value !== null) {
    refuse(
      "the model is a generator, so the rows that it returns would be lost",
      "write `yield*` in place of `return`",
    );
  }
  // A promise that the model left rejected is reported on the next turn.
  await new Promise((resolve) => setTimeout(resolve));
  if (process.exitCode) refuse(`the model set the exit code ${process.exitCode}`, "");
  return { longest_line: writer.finish() };
}

process.on("uncaughtException", fail);
process.on("unhandledRejection", fail);
process.on("beforeExit", () => fail(new Error("the model waits for a promise that nothing can settle")));
process.exit = (code) =>
  fail(new Error(`process.exit(${code ?? ""}) was called before the model had given all of its rows`));
run().then(finish, fail);
