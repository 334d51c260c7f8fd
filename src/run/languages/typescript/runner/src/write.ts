/** A model's rows, as the CSV of `TextRows` in text_rows.hpp. */

import { closeSync, openSync, writeFileSync } from "node:fs";
import { type Field, Refusal, type Table } from "./protocol";
import { isRecord, nestedEncoder, scalarEncoder, show, Unfit } from "./values";

const BLOCK_CHARACTERS = 1 << 16;
const MOST_BYTES_A_CHARACTER = 3;

function quoted(text: string): string {
  return `"${text.includes('"') ? text.replaceAll('"', '""') : text}"`;
}

function cellEncoder(field: Field): (value: unknown) => string {
  if (field.fields.length > 0) {
    const nested = nestedEncoder(field);
    return (value) => quoted(JSON.stringify(nested(value)));
  }
  const scalar = scalarEncoder(field);
  const isBare = ["boolean", "number", "bigint"].includes(field.kind) && !field.sql.startsWith("DECIMAL");
  return isBare ? scalar : (value) => quoted(scalar(value));
}

export class RowWriter {
  private readonly file: number;
  private readonly columns: { name: string; encode: (value: unknown) => string }[];
  private block = "";
  private count = 0;
  private longest = 0;

  constructor(table: Table) {
    this.file = openSync(table.file, "w");
    this.columns = table.fields.map((field) => ({ name: field.name, encode: cellEncoder(field) }));
  }

  add(given: unknown): void {
    this.count++;
    if (!isRecord(given)) this.refuse(0, `is ${show(given)}`, "give an object for each row");
    const row = this.hasJustTheColumns(given) ? given : this.byDeclaredNames(given);
    let line = "";
    let at = 0;
    try {
      for (const { name, encode } of this.columns) {
        const value = row[name];
        line += value === null ? "," : encode(value) + ",";
        at++;
      }
    } catch (error) {
      if (!(error instanceof Unfit)) throw error;
      this.refuse(at, `has in \`${this.columns[at]?.name ?? ""}\` ${error.message}`, error.help);
    }
    if (line.length > this.longest) this.longest = line.length;
    this.block += line + "\n";
    if (this.block.length >= BLOCK_CHARACTERS) this.flush();
  }

  /** Returns a bound on the bytes of a line. */
  finish(): number {
    this.flush();
    closeSync(this.file);
    return this.longest * MOST_BYTES_A_CHARACTER;
  }

  private hasJustTheColumns(row: Record<string, unknown>): boolean {
    const names = Object.keys(row);
    return (
      names.length === this.columns.length &&
      this.columns.every(({ name }, at) => names[at] === name || Object.hasOwn(row, name))
    );
  }

  /** Names ignore case, as in SQL. */
  private byDeclaredNames(row: Record<string, unknown>): Record<string, unknown> {
    const names = Object.keys(row);
    const unused = new Set(names);
    const entries = this.columns.map(({ name }, at): [string, unknown] => {
      const given = unused.has(name) ? name : names.find((one) => one.toLowerCase() === name.toLowerCase());
      if (given === undefined || !unused.delete(given)) {
        this.refuse(at, `has no column \`${name}\``, `it has ${names.join(", ") || "none"}; give null for NULL`);
      }
      return [name, row[given]];
    });
    for (const name of unused) {
      this.refuse(0, `has a column \`${name}\` that the \`@schema\` lacks`, "declare it, or leave it out");
    }
    return Object.fromEntries(entries);
  }

  private flush(): void {
    writeFileSync(this.file, this.block);
    this.block = "";
  }

  private refuse(column: number, fault: string, help: string): never {
    throw new Refusal({ kind: "rows", message: `row ${this.count} ${fault}`, help, column });
  }
}
