// The regular expressions in a JSONata syntax tree.
import { isObject, type JsonObject } from "./json.ts";

export function regExpNodes(node: unknown, seen = new Set<unknown>()): JsonObject[] {
  if (typeof node !== "object" || node === null || seen.has(node)) return [];
  seen.add(node);
  const below = Object.values(node).flatMap((child) => regExpNodes(child, seen));
  return isObject(node) && node.type === "regex" ? [node, ...below] : below;
}

/** JSONata 2.3 copies the left side of `??` and `?:` through JSON, which turns a regular expression into `{}`. */
export function restoreCopies(nodes: JsonObject[]): void {
  const originals = nodes.filter(({ value }) => value instanceof RegExp);
  for (const node of nodes) node.value = originals.find(({ position }) => position === node.position)?.value;
}
