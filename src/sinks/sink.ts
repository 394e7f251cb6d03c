import * as z from "zod";
import type { Clock } from "../base/clock.ts";
import type { BatchLimits, Origin, QueuedEvent, Verdict } from "../base/event.ts";
import { expression, forExpressions } from "../base/expression.ts";
import { isObject, parseExactJson } from "../base/json.ts";
import { choice, table } from "../base/keys.ts";
import type { Tls } from "../base/tls.ts";
import type { HttpClient } from "../http/client.ts";
import type { Log } from "../telemetry/log.ts";

/** Why the rest of a batch was not taken. */
export interface Hold {
  /**
   * - `retry`: the trouble should pass by itself.
   * - `pause`: someone has to mend something. `pause-route` holds only this batch's route.
   * - `split`: send fewer at once. A single event is rejected.
   */
  is: "retry" | "pause" | "pause-route" | "split";
  reason: string;
}

export interface Outcome {
  /** For the first events of the batch. The others stay queued, which keeps every lane in order. */
  verdicts: Verdict[];
  hold?: Hold | undefined;
  /** How long the receiver asks to be left alone. */
  waitMs?: number | undefined;
}

/** Encodes a batch and reads the answer. Batching, retries and counting belong to the delivery loop. */
export interface Sink {
  readonly limits: BatchLimits;
  /** Batches in flight at once. They never share a feed. */
  readonly concurrency: number;
  /** Feeds on different routes never share a batch. */
  route?(origin: Origin): string;
  /** "Delivered" means safe with the receiver. A throw means that the outcome is unknown: all is sent again. */
  send(events: QueuedEvent[], signal: AbortSignal): Promise<Outcome>;
  /** Tries the destination and the credentials, and sends no event. */
  check(signal: AbortSignal): Promise<void>;
  close?(): Promise<void>;
}

const DELIVERED: Verdict = { is: "delivered" };

export const delivered = (count: number): Verdict[] => new Array<Verdict>(count).fill(DELIVERED);

export const held = (is: Hold["is"], reason: string, waitMs?: number): Outcome => ({
  verdicts: [],
  hold: { is, reason },
  waitMs,
});

export const rejected = (count: number, reason: string): Outcome => ({
  verdicts: new Array<Verdict>(count).fill({ is: "rejected", reason }),
});

/** What a sink's own expression sees of a queued event. With `format = "xml"` that is a string. */
export function expressionInput({ body }: QueuedEvent): unknown {
  const event: unknown = JSON.parse(body.toString());
  return isObject(event) ? forExpressions(event) : event;
}

/** What a sink for records stores: the event's `data` if it has any, else the event. */
export function recordOf({ body }: QueuedEvent): unknown {
  const event = parseExactJson(body.toString());
  return isObject(event) && "data" in event ? event.data : event;
}

export interface SinkContext {
  name: string;
  tls: Tls | undefined;
  /** The config file's folder. */
  folder: string;
  http: HttpClient;
  clock: Clock;
  log: Log;
}

/** The keys of every `[sink.NAME]`. */
export const sinkKeys = {
  when: expression.optional().describe("JSONata over the event: the sink gets it if true."),
  backfill: z
    .boolean()
    .optional()
    .describe("Whether the sink gets what a feed's first poll found. Unset, all but `webhook` sinks do."),
};

/** For sinks that feed a log store. */
export const logStoreKeys = {
  timestamp: choice(["observed", "entry"])
    .default("observed")
    .describe("The event's time: when it was `observed`, or with `entry` its own date, never later than that."),
  health_events: z.boolean().default(true).describe("Whether the sink gets `failing`, `recovered` and `alive` events."),
};

export const timeOf = (event: QueuedEvent, timestamp: "observed" | "entry"): number =>
  Math.max(0, timestamp === "entry" ? event.dated : event.observed);

export type SinkSettings = z.output<z.ZodObject<typeof sinkKeys>> & { health_events?: boolean };

interface Definition<Settings> {
  type: string;
  /** The default of the `backfill` key. */
  backfill: boolean;
  /** It stores records: it gets only feeds that name it, and its events are never cut. */
  forRecords?: boolean;
  /** A renamed sink is recognised by this. Only its digest is stored. */
  destination(settings: Settings, folder: string): string;
  /** Values to keep out of logs, besides tokens, passwords and headers. */
  secrets?(settings: Settings): string[];
  open(settings: Settings, context: SinkContext): Sink | Promise<Sink>;
}

export interface SinkType extends Definition<SinkSettings> {
  keys: z.ZodRawShape;
  schema: z.ZodType<SinkSettings>;
}

export function defineSink<Keys extends z.ZodRawShape>(
  keys: Keys,
  definition: Definition<SinkSettings & z.output<z.ZodObject<Keys>>>,
): SinkType {
  const schema = table({ type: z.literal(definition.type), ...sinkKeys, ...keys });
  return { ...definition, keys, schema: schema as z.ZodType as z.ZodType<SinkSettings> };
}
