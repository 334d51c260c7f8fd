/** An input's rows. Its file has one JSON object to a line, with text for each scalar that JSON could change. */

import { Buffer } from "node:buffer";
import { closeSync, openSync, readSync } from "node:fs";
import { type Field, part, type Table } from "./protocol";

export type Row = Record<string, unknown>;
/** Is never given null. */
type Decode = (value: unknown) => unknown;

const BLOCK_BYTES = 1 << 16;
const LINE_FEED = 10;
const NOT_FINITE: Record<string, number> = { inf: Infinity, "-inf": -Infinity };

function bytesOf(text: string): Uint8Array {
  const plain = text.replace(/\\x(..)/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return new Uint8Array(Buffer.from(plain, "latin1"));
}

function orNull(decode: Decode | null): Decode {
  return (value) => (value === null || decode === null ? value : decode(value));
}

/** Changes the members in place. */
function objectDecoder(fields: Field[]): (value: unknown) => Row {
  const changes = fields.flatMap((field) => {
    const decode = decoder(field);
    return decode ? [{ name: field.name, decode }] : [];
  });
  return (value) => {
    const row = value as Row;
    for (const { name, decode } of changes) {
      const member = row[name];
      if (member !== null) row[name] = decode(member);
    }
    return row;
  };
}

function decoder(field: Field): Decode | null {
  switch (field.kind) {
    case "string":
      return null;
    case "boolean":
      return (value) => value === true || value === "true";
    case "number":
      return (value) => {
        const number = Number(value);
        return Number.isNaN(number) ? (NOT_FINITE[value as string] ?? NaN) : number;
      };
    case "bigint":
      return (value) => BigInt(value as string);
    case "Uint8Array":
      return (value) => bytesOf(value as string);
    case "struct":
      return objectDecoder(field.fields);
    case "list": {
      const element = orNull(decoder(part(field, 0)));
      return (value) => (value as unknown[]).map(element);
    }
    case "map": {
      const key = orNull(decoder(part(field, 0)));
      const item = orNull(decoder(part(field, 1)));
      return (value) => new Map((value as Row[]).map((entry) => [key(entry.key), item(entry.value)]));
    }
  }
}

/** The file is open only while a block is read, so rows that are left unread hold nothing. */
function readBlock(path: string, position: number, buffer: Buffer): Buffer {
  const file = openSync(path, "r");
  try {
    return buffer.subarray(0, readSync(file, buffer, 0, buffer.length, position));
  } finally {
    closeSync(file);
  }
}

export function* readRows(table: Table): Generator<Row, void> {
  const decode = objectDecoder(table.fields);
  let buffer = Buffer.allocUnsafe(BLOCK_BYTES);
  for (let position = 0; ;) {
    const block = readBlock(table.file, position, buffer);
    const end = block.lastIndexOf(LINE_FEED);
    if (end < 0) {
      if (block.length < buffer.length) return;
      buffer = Buffer.allocUnsafe(buffer.length * 4);
      continue;
    }
    position += end + 1;
    const rows = JSON.parse(`[${block.toString("utf8", 0, end).replaceAll("\n", ",")}]`) as unknown[];
    for (const row of rows) yield decode(row);
  }
}
