import type Jsonata from "jsonata";
import * as z from "zod";
import { explain } from "./errors.ts";
import { isObject, type JsonObject } from "./json.ts";
import type * as Linear from "./linear-regexp.ts";

const LIMITS = { timeout: 2000, stack: 500, sequence: 1_000_000 };

function describe(error: unknown): string {
  const { position } = error as Partial<Jsonata.JsonataError>;
  return `${explain(error)}${position === undefined ? "" : ` (at position ${position})`}`;
}

/** Visits the regular expressions in a syntax tree. */
function eachRegExp(
  node: unknown,
  visit: (pattern: RegExp, position: unknown) => void,
  seen = new Set<unknown>(),
): void {
  if (typeof node !== "object" || node === null || seen.has(node)) return;
  seen.add(node);
  if (isObject(node) && node.value instanceof RegExp) visit(node.value, node.position);
  for (const child of Object.values(node)) eachRegExp(child, visit, seen);
}

/** A compiled JSONata expression. */
export class Expression {
  private readonly compiled: Jsonata.Expression;

  constructor(readonly source: string) {
    // Loaded here, so that a config without expressions pays nothing for them.
    const jsonata: typeof Jsonata = require("jsonata");
    const { LinearRegExp }: typeof Linear = require("./linear-regexp.ts");
    this.compiled = jsonata(source, { ...LIMITS, RegexEngine: LinearRegExp as unknown as RegExpConstructor });
    eachRegExp(this.compiled.ast(), (pattern, position) => {
      try {
        new LinearRegExp(pattern);
      } catch (error) {
        const message = `${pattern} cannot run in linear time, as look-ahead and back-references cannot: ${explain(error)}`;
        throw Object.assign(new Error(message), { position });
      }
    });
  }

  /** `key` names the expression in the error, if it throws or runs away. */
  evaluate(input: unknown, key: string): Promise<unknown> {
    return this.compiled.evaluate(input).catch((error) => {
      throw new Error(`${key} failed: ${describe(error).slice(0, 500)}`);
    });
  }
}

/** An event as expressions see it: a text that the entry lacks is empty, and so is a list. */
export function forExpressions(event: JsonObject): JsonObject {
  const view = { ...event };
  for (const name of ["id", "title", "link", "published", "updated", "summary", "content"]) view[name] ??= "";
  for (const name of ["authors", "categories", "enclosures"]) view[name] ??= [];
  return view;
}

/** JSONata's own rule, under which empty lists and objects are false. */
export function isTrue(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isTrue);
  return isObject(value) ? Object.keys(value).length > 0 : Boolean(value);
}

/** A default may stand in thousands of blocks. */
const recent = new Map<string, Expression>();

export const expression = z.string().transform((source, context) => {
  try {
    if (recent.size > 1000) recent.clear();
    return recent.getOrInsertComputed(source, () => new Expression(source));
  } catch (error) {
    context.addIssue(`not valid JSONata: ${describe(error)}`);
    return z.NEVER;
  }
});
