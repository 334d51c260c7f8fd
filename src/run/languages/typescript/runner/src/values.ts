/** A model's values as the text that text_rows.cpp parses. What text would change is refused. */

import { Buffer } from "node:buffer";
import { inspect } from "node:util";
import { type Field, part } from "./protocol";

type Text = string | null | Text[] | { [name: string]: Text };
/** Is never given null. */
type Encode<T> = (value: unknown) => T;

/** Its message continues "row 3 has ...". */
export class Unfit extends Error {
  constructor(
    message: string,
    readonly help: string,
  ) {
    super(message);
  }
}

/** Text is shown whole or not at all: Headwater could not tell that a part of it is a secret. */
export function show(value: unknown): string {
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "an array" : "an object";
  return typeof value === "string" && value.length > 200 ? "a long string" : inspect(value, { breakLength: Infinity });
}

function refuse(value: unknown, field: Field, help: string): never {
  if (value === undefined) throw new Unfit("undefined", "give null for NULL");
  throw new Unfit(`${show(value)}, which ${field.sql} does not hold`, help);
}

const INTEGER_BITS: Record<string, number> = { TINYINT: 8, SMALLINT: 16, INTEGER: 32, BIGINT: 64 };

function integerEncoder(field: Field, bits: number): Encode<string> {
  const low = field.sql.startsWith("U") ? 0n : -(1n << BigInt(bits - 1));
  const end = low + (1n << BigInt(bits));
  const [lowNumber, endNumber] = [Number(low), Number(end)];
  return (value) => {
    if (typeof value === "bigint" && value >= low && value < end) return value.toString();
    if (typeof value === "number" && Number.isSafeInteger(value) && value >= lowNumber && value < endNumber) {
      return String(value);
    }
    return refuse(value, field, "give a whole number in its range, and past 2**53 a bigint");
  };
}

/** As 0.1 is, whose nearest FLOAT prints as 0.1. */
function isFloat(number: number): boolean {
  const nearest = Math.fround(number);
  if (Object.is(nearest, number)) return true;
  return (
    [6, 7, 8, 9].some((digits) => Number(nearest.toPrecision(digits)) === number) ||
    Number(nearest.toPrecision(1)) === number
  );
}

function floatEncoder(field: Field): Encode<string> {
  const isSingle = field.sql === "FLOAT";
  return (value) => {
    const isExact = typeof value === "bigint" && Number.isFinite(Number(value)) && BigInt(Number(value)) === value;
    const number = isExact ? Number(value) : value;
    if (typeof number !== "number") return refuse(value, field, "give a number");
    if (isSingle && !isFloat(number)) return refuse(value, field, "round it with Math.fround, or declare DOUBLE");
    return Object.is(number, -0) ? "-0.0" : String(isSingle ? Math.fround(number) : number);
  };
}

function decimalEncoder(field: Field): Encode<string> {
  return (value) => {
    if (typeof value === "string") return value;
    // Past 15 digits, a fraction may not be the one that the script was given.
    const isSafe =
      typeof value === "number" &&
      (Number.isSafeInteger(value) || (Math.abs(value) < 1e15 && Number(value.toPrecision(15)) === value));
    return isSafe || typeof value === "bigint" ? String(value) : refuse(value, field, "give its digits as a string");
  };
}

function timeEncoder(field: Field): Encode<string> {
  return (value) => {
    if (typeof value === "string") return value;
    if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
    return refuse(value, field, "give a valid Date, or a string in ISO 8601");
  };
}

function blobEncoder(field: Field): Encode<string> {
  const escape = (byte: string) => "\\x" + byte.charCodeAt(0).toString(16).padStart(2, "0");
  return (value) => {
    if (!(value instanceof Uint8Array)) return refuse(value, field, "give a Uint8Array");
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.length);
    return bytes.toString("latin1").replace(/[^ -[\]-~]/g, escape);
  };
}

function textEncoder(field: Field): Encode<string> {
  const help = field.sql === "JSON" ? "give JSON.stringify(value)" : "give a string";
  return (value) => {
    if (typeof value !== "string") return refuse(value, field, help);
    if (/\p{Surrogate}/u.test(value)) throw new Unfit("text with half of a character", "cut it by code points");
    return value;
  };
}

export function scalarEncoder(field: Field): Encode<string> {
  const bits = INTEGER_BITS[field.sql.replace(/^U/, "")];
  if (bits !== undefined) return integerEncoder(field, bits);
  if (field.sql.startsWith("DECIMAL")) return decimalEncoder(field);
  if (field.sql === "DATE" || field.sql.startsWith("TIMESTAMP")) return timeEncoder(field);
  if (field.kind === "number") return floatEncoder(field);
  if (field.kind === "Uint8Array") return blobEncoder(field);
  if (field.kind !== "boolean") return textEncoder(field);
  return (value) => (typeof value === "boolean" ? String(value) : refuse(value, field, "give true or false"));
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !(Symbol.iterator in value);
}

/** For a list, a struct or a map, and for what is inside them. */
export function nestedEncoder(field: Field): Encode<Text> {
  const encode = partEncoder(field);
  return (value) => (value === null ? null : encode(value));
}

function partEncoder(field: Field): Encode<Text> {
  if (field.kind === "list") {
    const element = nestedEncoder(part(field, 0));
    return (value) => (Array.isArray(value) ? Array.from(value, element) : refuse(value, field, "give an array"));
  }
  if (field.kind === "map") {
    const [key, item] = [partEncoder(part(field, 0)), nestedEncoder(part(field, 1))];
    return (value) => {
      if (!(value instanceof Map) && !isRecord(value)) return refuse(value, field, "give a Map");
      const entries: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
      return entries.map((entry) => ({ key: key(entry[0]), value: item(entry[1]) }));
    };
  }
  if (field.kind !== "struct") return scalarEncoder(field);
  const members = new Map(field.fields.map((member) => [member.name, nestedEncoder(member)]));
  const help = `give an object with just ${[...members.keys()].join(", ")}`;
  return (value) => {
    if (!isRecord(value)) return refuse(value, field, help);
    const odd = Object.keys(value).find((name) => !members.has(name));
    if (odd !== undefined) throw new Unfit(`a member \`${odd}\` that ${field.sql} lacks`, help);
    return Object.fromEntries([...members].map(([name, encode]) => [name, encode(value[name])]));
  };
}
