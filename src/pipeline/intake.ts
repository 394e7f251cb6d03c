// Turns a page into events, and into the memory that goes with them. It writes nothing itself.
import { isoTime } from "../base/clock.ts";
import type { EventKind, NewEvent } from "../base/event.ts";
import type { JsonObject } from "../base/json.ts";
import { clip } from "../base/text.ts";
import type { FeedConfig, SinkConfig } from "../config/config.ts";
import { type Item, oldestFirst } from "../sources/entry.ts";
import type { Page } from "../sources/source.ts";
import type { FeedState } from "../store/state.ts";
import type { Commit } from "../store/store.ts";
import type { Counters } from "../telemetry/counters.ts";
import type { Log } from "../telemetry/log.ts";
import { redact } from "../telemetry/secrets.ts";
import { allowance, startOfBackfill } from "./backfill.ts";
import { buildEvent } from "./event.ts";
import { type Memory, type Novelty, type Recognised, recognise, rulesOf } from "./recognise.ts";
import { encodeFor, hasExpressions, type Leg, route, unroutedJson } from "./route.ts";

export interface Outgoing {
  sink: SinkConfig;
  event: NewEvent;
  /** Set if the event goes to the rejected list. */
  rejected: string | undefined;
}

export interface Taken extends Pick<Commit, "state" | "listing" | "folders"> {
  outgoing: Outgoing[];
  /** Whether anything was new or changed, sent or not. */
  hasNews: boolean;
}

export interface IntakeContext {
  memory: Memory;
  now: number;
  log: Log;
  counters: Counters;
  /** Told of each event: as it came, as `transform` left it unless it was dropped, and where it goes. */
  observe?(original: JsonObject, routed: JsonObject | undefined, legs: Leg[]): void;
}

/** The entries that count as backfill, and those of them that are not sent. */
function sortOutBackfill(ordered: Novelty[], found: Recognised, page: Page, { block }: FeedConfig, state: FeedState) {
  if (!state.backfill) return { backfill: undefined, skipped: undefined };
  const start = startOfBackfill(state.backfill, page, block.type.newestFirst, found.lastKnown);
  const backfill = ordered.filter(({ place, change }) => change === "new" && place >= start);
  const allowed = Math.max(0, allowance(state.backfill, block.settings.backfill) - (page.following ?? 0));
  return { backfill: new Set(backfill), skipped: new Set(backfill.slice(0, Math.max(0, backfill.length - allowed))) };
}

export async function takeIn(
  items: Item[],
  page: Page,
  feed: FeedConfig,
  before: FeedState,
  context: IntakeContext,
): Promise<Taken> {
  const { block, origin } = feed;
  const { settings } = block;
  const { now, counters } = context;
  const found = await recognise(items, page.brokenOff !== undefined, feed, before, context);
  const ordered = block.type.newestFirst ? oldestFirst(found.novelties) : found.novelties;
  const { backfill, skipped } = sortOutBackfill(ordered, found, page, feed, before);

  const feedField = { name: origin.name, url: origin.url, title: page.title && clip(page.title, 1000) };
  const observed = isoTime(now) as string;
  const backfillSinks = block.sinks.filter(
    (sink) => before.backfill?.forced || (sink.settings.backfill ?? sink.type.backfill),
  );
  const evaluates = hasExpressions(block);
  const outgoing: Outgoing[] = [];
  for (const novelty of ordered) {
    if (skipped?.has(novelty)) continue;
    const { entry, entryKey, change, revision } = novelty;
    const isBackfill = backfill?.has(novelty) ?? false;
    const id = crypto.randomUUID();
    const event = buildEvent(entry, settings, {
      id,
      entryKey,
      change,
      revision,
      backfill: isBackfill,
      feed: feedField,
      observed,
    });
    const xml = settings.format === "xml" ? novelty.item.xml?.() : undefined;
    const sinks = isBackfill ? backfillSinks : block.sinks;
    const failure = entry.problem ?? novelty.failure;
    const routed =
      failure !== undefined
        ? { event: undefined, legs: sinks.map((sink): Leg => ({ sink, failure })) }
        : evaluates
          ? await route(event, xml, settings, sinks, context.log)
          : { event, legs: encodeFor(sinks, event, xml) };
    context.observe?.(event, routed.event, routed.legs);
    counters.entries[change]++;
    if (routed.legs.length === 0) counters.entries.filtered++;

    const dated = Math.min(entry.updated ?? entry.published ?? now, now);
    for (const leg of routed.legs) {
      const kind: EventKind = "json" in leg ? "entry" : "unrouted";
      const json = "json" in leg ? leg.json : unroutedJson(event, xml, entry.problem && redact(entry.problem));
      outgoing.push({
        sink: leg.sink,
        event: { id, kind, observed: now, dated, json },
        rejected: "json" in leg ? undefined : leg.failure,
      });
    }
  }

  counters.entries.skipped += skipped?.size ?? 0;
  const sentAsBackfill = (backfill?.size ?? 0) - (skipped?.size ?? 0);
  const state: FeedState = {
    ...before,
    title: page.title?.slice(0, 200).toWellFormed(),
    entries: before.entries + ordered.length - (skipped?.size ?? 0),
    rules: rulesOf(block).version,
    restamps: found.restamps || undefined,
    hasFiled: before.hasFiled || (found.folders?.size ?? 0) > 0 || undefined,
    // Where a source says what follows, that alone decides which records are the newest.
    backfill: before.backfill && {
      ...before.backfill,
      sent: before.backfill.sent + (block.type.newestFirst ? sentAsBackfill : 0),
    },
  };
  return { state, listing: found.listing, folders: found.folders, outgoing, hasNews: ordered.length > 0 };
}
