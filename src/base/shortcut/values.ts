// JSONata's rules for values, and the limits of an evaluation.
import { isObject } from "../json.ts";

export const MAX_SEQUENCE = 1_000_000;
export const TIME_LIMIT = 2000;

/** Thrown where a shortcut might not do as the library does. The library then evaluates the whole expression. */
export const DECLINED = Symbol("declined");

export function decline(): never {
  throw DECLINED;
}

/** JSONata's own rule, under which empty lists and objects are false. */
export function isTrue(value: unknown): boolean {
  if (typeof value !== "object") return Boolean(value);
  return Array.isArray(value) ? value.some(isTrue) : isObject(value) && Object.keys(value).length > 0;
}

/** What a search found. Unlike a list, it is nothing when empty, and a single member stands for itself. */
export function sequence(members: unknown[]): unknown {
  if (members.length > MAX_SEQUENCE) decline();
  return members.length < 2 ? members[0] : Object.assign(members, { sequence: true });
}

export const isSequence = (list: unknown[]): boolean => "sequence" in list;

export const membersOf = (value: unknown): unknown[] =>
  Array.isArray(value) ? value : value === undefined ? [] : [value];

export const asString = (value: unknown): string => (typeof value === "string" ? value : decline());

/** The library rounds fractions, and has its own way with lists and objects. */
export function stringify(value: unknown): string {
  if (value === undefined) return "";
  return typeof value === "boolean" || Number.isInteger(value) ? String(value) : asString(value);
}
