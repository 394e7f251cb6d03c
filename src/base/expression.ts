import type Jsonata from "jsonata";
import * as z from "zod";
import { explain } from "./errors.ts";
import type { JsonObject } from "./json.ts";
import type * as Linear from "./linear-regexp.ts";
import { regExpNodes, restoreCopies } from "./regexp-nodes.ts";
import type * as Shortcuts from "./shortcut/compile.ts";
import { DECLINED, MAX_SEQUENCE, TIME_LIMIT } from "./shortcut/values.ts";
import { clip } from "./text.ts";

const LIMITS = { timeout: TIME_LIMIT, stack: 500, sequence: MAX_SEQUENCE };

/** Milliseconds of evaluation after which timers, sockets and signals get a turn. Promises alone never give them one. */
const TURN = 50;
let timeSinceTurn = 0;

function giveWay(): Promise<void> {
  // Answering a request or stopping takes many turns, which must not each wait for another runaway.
  const pause = timeSinceTurn > TIME_LIMIT / 2 ? 200 : 0;
  timeSinceTurn = 0;
  return new Promise((resolve) => (pause ? setTimeout(resolve, pause) : setImmediate(resolve)));
}

function describe(error: unknown): string {
  const { code, token, position } = error as Partial<Jsonata.JsonataError>;
  const message = code === "T1006" && token ? `there is no function "${token}"` : explain(error);
  return `${clip(message, 500)}${position === undefined ? "" : ` (at position ${position})`}`;
}

/** A compiled JSONata expression. */
export class Expression {
  private readonly compiled: Jsonata.Expression;
  private readonly shortcut: Shortcuts.Shortcut | undefined;

  constructor(readonly source: string) {
    // Loaded here, so that a config without expressions pays nothing for them.
    const jsonata: typeof Jsonata = require("jsonata");
    const { LinearRegExp }: typeof Linear = require("./linear-regexp.ts");
    const { shortcutFor }: typeof Shortcuts = require("./shortcut/compile.ts");
    this.compiled = jsonata(source, { ...LIMITS, RegexEngine: LinearRegExp as unknown as RegExpConstructor });
    const patterns = regExpNodes(this.compiled.ast());
    restoreCopies(patterns);
    for (const { value, position } of patterns) {
      try {
        new LinearRegExp(value as RegExp);
      } catch (error) {
        const message = `${value} cannot run in linear time, as look-ahead and back-references cannot: ${explain(error)}`;
        throw Object.assign(new Error(message), { position });
      }
    }
    this.shortcut = shortcutFor(this.compiled.ast());
  }

  /** `key` names the expression in the error, if it throws or runs away. */
  async evaluate(input: unknown, key: string): Promise<unknown> {
    const startedAt = performance.now();
    try {
      const value = this.tryShortcut(input, startedAt);
      return value === DECLINED ? await this.compiled.evaluate(input) : value;
    } catch (error) {
      throw new Error(`${key} failed: ${describe(error)}`);
    } finally {
      timeSinceTurn += performance.now() - startedAt;
      if (timeSinceTurn > TURN) await giveWay();
    }
  }

  private tryShortcut(input: unknown, startedAt: number): unknown {
    try {
      return this.shortcut ? this.shortcut(input, startedAt) : DECLINED;
    } catch (error) {
      if (error !== DECLINED) throw error;
      return DECLINED;
    }
  }
}

/** An event as expressions see it: a text that the entry lacks is empty, and so is a list. */
export function forExpressions(event: JsonObject): JsonObject {
  const view = { ...event };
  for (const name of ["id", "title", "link", "published", "updated", "summary", "content"]) view[name] ??= "";
  for (const name of ["authors", "categories", "enclosures"]) view[name] ??= [];
  return view;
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
