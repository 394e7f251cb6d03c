import { fingerprint } from "../base/hash.ts";
import { canonicalJson, isObject } from "../base/json.ts";
import { checkEntryCount } from "../base/limits.ts";
import type { Item } from "./entry.ts";

/** A JSON document's records: the members of a list, or else the value itself. */
export function recordsIn(value: unknown): unknown[] {
  const records = Array.isArray(value) ? value : [value];
  checkEntryCount(records.length);
  return records;
}

function idOf(data: unknown): string | undefined {
  const id = isObject(data) ? data.id : undefined;
  if (id === undefined || id === null || id === "") return undefined;
  return typeof id === "string" ? id : canonicalJson(id);
}

/** A record that is known by its `id`, or else by all of it. The order of its keys is no change. */
export const keyedRecord = (data: unknown): Item => ({
  raw: fingerprint(canonicalJson(data)),
  read: () => ({ id: idOf(data), data }),
});
