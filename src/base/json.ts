import { MAX_NESTING, tooDeep } from "./limits.ts";

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const LONG_NUMBER = /(?:^|[:,[])\s*-?[\d.]{16}/;

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = typeof value === "number" ? (context?.source ?? "") : "";
  if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : source;
  // Programs print a double with up to 17 digits, so only more than that mark a decimal.
  return /^-?[\d.]+$/.test(source) && /[1-9]\d{16,}[1-9]/.test(source.replace(".", "")) ? source : value;
}

export function checkNesting(value: unknown, depth = 1): void {
  if (typeof value !== "object" || value === null) return;
  if (depth > MAX_NESTING) throw tooDeep();
  for (const member of Array.isArray(value) ? value : Object.values(value)) checkNesting(member, depth + 1);
}

/** Reads JSON from outside. Numbers that a double cannot hold become strings, so that they keep their digits. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  checkNesting(value);
  return LONG_NUMBER.test(text) ? JSON.parse(text, keepDigits) : value;
}

function keepNumber(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = typeof value === "number" ? context?.source : undefined;
  return source !== undefined && LONG_NUMBER.test(source) && source !== String(value) ? JSON.rawJSON(source) : value;
}

/** Reads JSON so that it is written again with the same numbers. Expressions cannot reckon with the longest ones. */
export const parseExactJson = (text: string): unknown =>
  JSON.parse(text, LONG_NUMBER.test(text) ? keepNumber : undefined);

/** The object in a reply's body, or undefined if it holds anything else. */
export function objectIn(body: Buffer): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(body.toString());
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function sortKeys(_key: string, value: unknown): unknown {
  return isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** JSON that does not depend on the order of keys. */
export const canonicalJson = (value: unknown): string => JSON.stringify(value, sortKeys);
