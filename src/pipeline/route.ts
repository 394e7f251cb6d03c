// Filters and transforms an event, and decides which sinks get it.
import { explain } from "../base/errors.ts";
import { type Expression, forExpressions } from "../base/expression.ts";
import { isObject, type JsonObject, parseExactJson } from "../base/json.ts";
import { isTrue } from "../base/shortcut/values.ts";
import type { FeedBlock, SinkConfig } from "../config/config.ts";
import type { Log } from "../telemetry/log.ts";
import { limitSize, withFields } from "./event.ts";

/** What one sink is to do with an event: queue this JSON, or list the event as rejected. */
export type Leg = { sink: SinkConfig; json: string } | { sink: SinkConfig; failure: string };

export interface Routed {
  /** The event after `transform`, or undefined if `filter` dropped it or an expression failed. */
  event: JsonObject | undefined;
  legs: Leg[];
}

const warned = new WeakSet<Expression>();

/** Warns once if the expression yields nothing. */
export async function evaluateOn(expression: Expression, event: JsonObject, key: string, log: Log): Promise<unknown> {
  const value = await expression.evaluate(forExpressions(event), key);
  if (value === undefined && !warned.has(expression)) {
    warned.add(expression);
    const result = key === "identity" ? "so the usual identity applies" : "which counts as false";
    log.warn(`${key} yields no value, ${result}; is a field's name mistyped?`, { [key]: expression.source });
  }
  return value;
}

/** JSONata's functions are objects, whose insides would end up in the event. */
function holdsFunction(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return "_jsonata_lambda" in value || "_jsonata_function" in value || Object.values(value).some(holdsFunction);
}

async function transformed(event: JsonObject, transform: Expression): Promise<JsonObject> {
  const fields = await transform.evaluate(forExpressions(event), "transform");
  if (fields === undefined) return event;
  if (!isObject(fields)) throw new Error("transform failed: it must yield an object of fields");
  if (holdsFunction(fields)) throw new Error("transform failed: it yields a function that is never called");
  return withFields(event, fields);
}

/** `xml` is sent in place of the event, if it is given. */
export function encodeFor(sinks: SinkConfig[], event: JsonObject, xml: string | undefined): Leg[] {
  const whole = JSON.stringify(xml ?? event);
  let limited: string | undefined;
  return sinks.map((sink) => {
    if (sink.type.forRecords) return { sink, json: whole };
    limited ??= limitSize(xml ?? event, whole);
    return { sink, json: limited };
  });
}

export const hasExpressions = ({ settings, sinks }: FeedBlock): boolean =>
  Boolean(settings.filter || settings.transform || sinks.some((sink) => sink.settings.when));

export async function route(
  original: JsonObject,
  xml: string | undefined,
  { filter, transform }: Partial<FeedBlock["settings"]>,
  sinks: SinkConfig[],
  log: Log,
): Promise<Routed> {
  try {
    if (filter && !isTrue(await evaluateOn(filter, original, "filter", log))) return { event: undefined, legs: [] };
    const event = transform ? await transformed(original, transform) : original;
    const failed: Leg[] = [];
    const chosen: SinkConfig[] = [];
    for (const sink of sinks) {
      try {
        if (!sink.settings.when || isTrue(await evaluateOn(sink.settings.when, event, "when", log))) chosen.push(sink);
      } catch (error) {
        failed.push({ sink, failure: explain(error) });
      }
    }
    return { event, legs: [...encodeFor(chosen, event, xml), ...failed] };
  } catch (error) {
    return { event: undefined, legs: sinks.map((sink) => ({ sink, failure: explain(error) })) };
  }
}

/** How an event is kept when an expression fails on it, so that a corrected one can run later. */
export const unroutedJson = (event: JsonObject, xml: string | undefined, unreadable: string | undefined): string =>
  JSON.stringify({ ...event, xml, unreadable });

/** Routes such an event again, for one sink. Undefined means that the sink is not to get it. */
export async function reroute(
  json: string,
  block: FeedBlock | undefined,
  sink: SinkConfig,
  log: Log,
): Promise<Leg | undefined> {
  const { xml, unreadable, ...event } = parseExactJson(json) as JsonObject & { xml?: string; unreadable?: string };
  // Only its source can mend a record that could not be read.
  if (unreadable !== undefined) return { sink, failure: unreadable };
  return (await route(event, xml, block?.settings ?? {}, [sink], log)).legs[0];
}
