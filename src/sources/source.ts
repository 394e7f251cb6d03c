import * as z from "zod";
import type { Clock } from "../base/clock.ts";
import { expression } from "../base/expression.ts";
import { choice, duration, indexName, size, table, text } from "../base/keys.ts";
import type { Tls } from "../base/tls.ts";
import type { HttpClient } from "../http/client.ts";
import type { Log } from "../telemetry/log.ts";
import type { Item } from "./entry.ts";

export interface Page {
  /** Absent when the source says that nothing changed. */
  items?: Item[] | undefined;
  title?: string | undefined;
  /** Where to resume once this page is committed. It is stored as JSON, so it holds no secret. */
  cursor: unknown;
  /** Why the items are only the start of the document. They are committed, and the poll fails. */
  brokenOff?: string | undefined;
  /** On the last page: this poll has read all that the source could show again. */
  exhaustive?: boolean | undefined;
  /** For sources that go oldest first: how many records later pages of the first poll will hold. */
  following?: number | undefined;
  /** How long the server says that the document stays fresh. */
  freshFor?: number | undefined;
  /** How long the server asks to be left alone. */
  quietFor?: number | undefined;
}

export interface Poll {
  /** Of the last committed page. */
  cursor: unknown;
  signal: AbortSignal;
  /** Set until the first poll has succeeded: how many of the newest entries it will send. */
  backfill: number | undefined;
  /** Nothing is committed, so the source must change nothing either. */
  dryRun: boolean;
  /** Resolves, once the page is durable, to whether it held anything new or changed. */
  commit(page: Page): Promise<boolean>;
}

export interface Source {
  /** Commits bounded pages, and returns the last one uncommitted. Resuming may repeat, never skip. */
  poll(poll: Poll): Promise<Page>;
  /** A source that has this is kept between polls. */
  close?(): Promise<void>;
}

/** A failed poll after which the server wants to be left alone. */
export class Throttled extends Error {
  constructor(
    message: string,
    readonly quietFor: number,
  ) {
    super(message);
  }
}

/** Where a feed lies. */
export interface Address {
  /** A URL or an absolute path. It may hold secrets. */
  url: string;
  /** The same without secrets, for events, logs and state. */
  shown: string;
  /** Finds the query's secrets, if it has any, where a reply repeats them. */
  secrets: RegExp | undefined;
  /** Empty for a path. */
  host: string;
}

export interface Services {
  http: HttpClient;
  clock: Clock;
  log: Log;
}

export interface SourceContext extends Services {
  name: string;
  address: Address;
  tls: Tls | undefined;
  /** The config file's folder. */
  folder: string;
}

/** The keys of every `[[feed]]`. */
export const feedKeys = {
  name: text.optional().describe("Unique; the URL without secrets if unset. State follows the name."),
  interval: duration
    .refine((ms) => ms >= 100, "must be at least 100ms")
    .optional()
    .describe("Time between polls, from `100ms`. Unset, `5m`, which a server's cache hints may lengthen to `1h`."),
  timeout: duration.prefault("30s").describe("For one request or query. It covers connecting, redirects and the body."),
  backfill: z
    .union([choice(["all", "none"]), z.int().min(0)], { error: 'expected "all", "none" or a number of entries' })
    .default("all")
    .describe('What the first poll sends: `"all"`, `"none"` or the newest N. The rest counts as seen.'),
  updates: choice(["text", "any", "none"])
    .default("text")
    .describe(
      "What sends a known entry again: a changed title or visible text (`text`), `any` changed field, or `none`.",
    ),
  ignore_params: z
    .array(text)
    .default([])
    .describe("Query parameters that do not count when ids and links are compared, besides tracking ones."),
  content: choice(["text", "html", "none"])
    .default("text")
    .describe("The form of `summary` and `content`: `text`, `html` or `none`."),
  format: choice(["json", "xml"])
    .default("json")
    .describe("With `xml`, the event is the entry's own XML, as a string."),
  max_size: size.prefault("32MB").describe("Of a document after decompression, or of one row of a file."),
  retention: duration.prefault("365d").describe("How long an entry is remembered after it left the feed."),
  index: indexName.optional().describe("Overrides the sink's Splunk index."),
  source: text.optional().describe("Overrides the sink's Splunk source."),
  sourcetype: text.optional().describe("Overrides the sink's Splunk sourcetype."),
  fields: z.record(z.string(), z.json()).optional().describe("Added to each event, under `fields`."),
  sinks: z
    .array(text)
    .min(1, "name at least one sink")
    .optional()
    .describe("Names of the sinks that get this feed. Unset, all but `sql` and `kafka` ones."),
  filter: expression.optional().describe("JSONata over the event: keep it if true."),
  transform: expression.optional().describe("JSONata over the event: an object of fields to set. `null` removes one."),
  identity: expression.optional().describe("JSONata over the entry's own fields: what makes an entry the same."),
};

export type FeedSettings = z.output<z.ZodObject<typeof feedKeys>>;

/**
 * How a source's entries are remembered.
 * - `listing`: a poll shows everything that the feed lists, in one page.
 * - `keyed`: records, which come a page at a time and may come again.
 * - `none`: the cursor alone keeps each from coming twice.
 */
export type MemoryKind = "listing" | "keyed" | "none";

interface Definition<Settings> {
  type: string;
  memory: MemoryKind;
  /** Whether undated entries come newest first. */
  newestFirst: boolean;
  /** Reading takes entries away, so no `backfill` setting of a feed or a sink may hold one back. */
  consumes?: boolean;
  /** The URL schemes that `url` may have. A path counts as `file`. */
  schemes: readonly string[];
  /** For a source that has no `url` key. */
  address?(settings: Settings): Address;
  open(settings: Settings, context: SourceContext): Source | Promise<Source>;
}

export interface SourceType extends Definition<FeedSettings> {
  keys: z.ZodRawShape;
  schema: z.ZodType<FeedSettings>;
}

export function defineSource<Keys extends z.ZodRawShape>(
  keys: Keys,
  definition: Definition<FeedSettings & z.output<z.ZodObject<Keys>>>,
): SourceType {
  const schema = table({ type: z.literal(definition.type), ...feedKeys, ...keys });
  return { ...definition, keys, schema: schema as z.ZodType as z.ZodType<FeedSettings> };
}
