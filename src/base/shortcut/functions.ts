// The operators and functions that shortcuts have, for their usual arguments.
import { isObject } from "../json.ts";
import { LinearRegExp } from "../linear-regexp.ts";
import { asString, decline, isSequence, isTrue, membersOf, sequence, stringify } from "./values.ts";

type Operator = (left: unknown, right: unknown) => unknown;

function equals(left: unknown, right: unknown): boolean {
  return typeof left === "object" && left !== null && typeof right === "object" ? decline() : left === right;
}

/** False if either side is missing. */
const test =
  (holds: (left: unknown, right: unknown) => boolean): Operator =>
  (left, right) =>
    left !== undefined && right !== undefined && holds(left, right);

const comparison =
  (holds: (left: string | number, right: string | number) => boolean): Operator =>
  (left, right) =>
    typeof left === "number" && typeof right === "number" ? holds(left, right) : holds(asString(left), asString(right));

export const OPERATORS = new Map<string, Operator>([
  ["=", test(equals)],
  ["!=", test((left, right) => !equals(left, right))],
  ["in", test((left, right) => (typeof left === "object" ? decline() : membersOf(right).includes(left)))],
  ["<", comparison((left, right) => left < right)],
  ["<=", comparison((left, right) => left <= right)],
  [">", comparison((left, right) => left > right)],
  [">=", comparison((left, right) => left >= right)],
  ["&", (left, right) => stringify(left) + stringify(right)],
]);

/** It is called only with as many arguments as it has parameters. */
type Builtin = (first: unknown, second: unknown, third: unknown) => unknown;

const ofText = (text: unknown, read: (text: string) => unknown) =>
  text === undefined ? undefined : read(asString(text));

function matches(text: string, pattern: unknown) {
  if (!(pattern instanceof LinearRegExp)) decline();
  const found: { match: string; index: number; groups: unknown[] }[] = [];
  for (let next = pattern.exec(text); next; next = pattern.lastIndex < text.length ? pattern.exec(text) : null) {
    found.push({ match: next[0] || decline(), index: next.index, groups: next.slice(1) });
  }
  return found;
}

function contains(text: unknown, part: unknown): unknown {
  if (part instanceof LinearRegExp) return ofText(text, (whole) => part.test(whole));
  const word = asString(part);
  return ofText(text, (whole) => whole.includes(word));
}

function replace(text: string, pattern: unknown, replacement: string): string {
  if (replacement.includes("$")) decline();
  if (typeof pattern === "string") return text.replaceAll(pattern || decline(), replacement);
  let [replaced, from] = ["", 0];
  for (const { match, index } of matches(text, pattern)) {
    replaced += text.slice(from, index) + replacement;
    from = index + match.length;
  }
  return replaced + text.slice(from);
}

function before(text: string, mark: string): string {
  const at = text.indexOf(mark);
  return at < 0 ? text : text.slice(0, at);
}

function after(text: string, mark: string): string {
  const at = text.indexOf(mark);
  return at < 0 ? text : text.slice(at + mark.length);
}

/** The library counts code points. */
function substring(text: string, start: unknown, length: unknown): string {
  const [from, count] = [asCount(start), asCount(length)];
  const head = text.slice(0, from + count);
  return /[\ud800-\udfff]/.test(head) ? decline() : head.slice(from);
}

const asCount = (value: unknown) => (Number.isInteger(value) && Number(value) >= 0 ? Number(value) : decline());

function distinct(value: unknown): unknown {
  if (!Array.isArray(value)) return value;
  const members = [...new Set(value.map(asString))];
  return isSequence(value) ? sequence(members) : members;
}

const join = (parts: unknown, glue: string) =>
  parts === undefined ? undefined : membersOf(parts).map(asString).join(glue);

function merge(objects: unknown): unknown {
  if (!Array.isArray(objects)) return decline();
  const merged = {};
  for (const object of objects)
    Object.assign(merged, isObject(object) && !Object.hasOwn(object, "__proto__") ? object : decline());
  return merged;
}

export const FUNCTIONS = new Map<string, Builtin>([
  ["not", (value) => (value === undefined ? undefined : !isTrue(value))],
  ["boolean", (value) => (value === undefined ? undefined : isTrue(value))],
  ["exists", (value) => value !== undefined],
  ["count", (value) => membersOf(value).length],
  ["distinct", distinct],
  ["merge", merge],
  ["string", (value) => (value === undefined ? undefined : stringify(value))],
  ["lowercase", (text) => ofText(text, (whole) => whole.toLowerCase())],
  ["uppercase", (text) => ofText(text, (whole) => whole.toUpperCase())],
  ["trim", (text) => ofText(text, (whole) => whole.replace(/[ \t\n\r]+/g, " ").replace(/^ | $/g, ""))],
  ["number", (text) => ofText(text, (whole) => (/^-?\d{1,20}(\.\d+)?$/.test(whole) ? Number(whole) : decline()))],
  ["substring", (text, start, length) => substring(asString(text), start, length)],
  ["contains", contains],
  ["match", (text, pattern) => sequence(matches(asString(text), pattern))],
  ["replace", (text, pattern, replacement) => replace(asString(text), pattern, asString(replacement))],
  ["substringBefore", (text, mark) => before(asString(text), asString(mark))],
  ["substringAfter", (text, mark) => after(asString(text), asString(mark))],
  ["split", (text, mark) => asString(text).split(asString(mark))],
  ["join", (parts, glue) => join(parts, asString(glue))],
]);
