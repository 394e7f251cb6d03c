// Reads a page against the feed's memory, and finds the entries that are new or changed.
import { explain } from "../base/errors.ts";
import type { Expression } from "../base/expression.ts";
import { fingerprint } from "../base/hash.ts";
import { canonicalJson } from "../base/json.ts";
import type { FeedBlock, FeedConfig } from "../config/config.ts";
import type { Entry, Item } from "../sources/entry.ts";
import type { FeedState, Folder, Mark } from "../store/state.ts";
import type { Log } from "../telemetry/log.ts";
import { buildEvent } from "./event.ts";
import { Cabinet, type Recall } from "./identity/cabinet.ts";
import { fetchFolders, identify, type Known } from "./identity/identify.ts";
import { isStale, type Rules, rekey, rulesVersion, type Sighting, sight } from "./identity/keys.ts";
import { evaluateOn } from "./route.ts";

export interface Memory {
  listing(): Promise<Mark[]>;
  recall: Recall;
}

export interface Novelty {
  item: Item;
  entry: Entry;
  /** In the page. */
  place: number;
  entryKey: string;
  change: "new" | "updated";
  revision: number;
  /** Why `identity` could not be evaluated. */
  failure: string | undefined;
}

export interface Recognised {
  novelties: Novelty[];
  /** The place in the page of the last entry that was known, or -1. */
  lastKnown: number;
  listing: Mark[] | undefined;
  folders: Map<string, Folder | undefined> | undefined;
  restamps: boolean;
}

const rulesByBlock = new WeakMap<FeedBlock, Rules & { version: string }>();

export function rulesOf(block: FeedBlock): Rules & { version: string } {
  return rulesByBlock.getOrInsertComputed(block, ({ settings, type }) => {
    const rules = {
      updates: settings.updates,
      ignoreParams: settings.ignore_params.map((name) => name.toLowerCase()),
      scheme: settings.identity && fingerprint(settings.identity.source),
      records: type.memory !== "listing",
      retention: settings.retention,
    };
    return { ...rules, version: rulesVersion(rules) };
  });
}

type Read = Pick<Novelty, "item" | "entry" | "place" | "failure">;

/** An expression that yields nothing, or fails, leaves the entry its usual identity. */
async function customIdentity(read: Read, identity: Expression, log: Log): Promise<string | undefined> {
  try {
    const value = await evaluateOn(
      identity,
      buildEvent(read.entry, { content: "text", fields: undefined }),
      "identity",
      log,
    );
    const json = value === undefined ? "" : canonicalJson(value);
    return /^(|""|null|\[\]|\{\})$/.test(json) ? undefined : json;
  } catch (error) {
    read.failure = explain(error);
    return undefined;
  }
}

/** For sources whose cursor alone keeps records from coming twice. */
async function allNew(items: Item[], { origin, block }: FeedConfig, log: Log): Promise<Recognised> {
  const novelties: Novelty[] = [];
  for (const [place, item] of items.entries()) {
    const novelty: Novelty = {
      item,
      entry: await item.read(),
      place,
      entryKey: "",
      change: "new",
      revision: 1,
      failure: undefined,
    };
    const identity = block.settings.identity && (await customIdentity(novelty, block.settings.identity, log));
    novelty.entryKey = fingerprint(`${origin.name}\0${identity ?? item.raw}`);
    novelties.push(novelty);
  }
  return { novelties, lastKnown: -1, listing: undefined, folders: undefined, restamps: false };
}

export async function recognise(
  items: Item[],
  brokenOff: boolean,
  feed: FeedConfig,
  state: FeedState,
  { memory, now, log }: { memory: Memory; now: number; log: Log },
): Promise<Recognised> {
  const { block } = feed;
  if (block.type.memory === "none") return allNew(items, feed, log);
  const rules = rulesOf(block);
  const hasListing = block.type.memory === "listing";
  const stored = hasListing && state.rules ? await memory.listing() : [];
  const listed = state.rules === rules.version ? stored : stored.map((mark) => rekey(mark, rules));

  // An entry that is served exactly as before needs no reading.
  const byRaw = new Map<string, Mark>();
  for (const mark of listed) if (!isStale(mark, rules)) byRaw.set(mark.raw, mark);
  const unchanged = new Set<Mark>();
  const reads = new Map<Sighting, Read>();
  let lastKnown = -1;
  for (const [place, item] of items.entries()) {
    const mark = byRaw.get(item.raw);
    if (mark) {
      unchanged.add(mark);
      lastKnown = place;
      continue;
    }
    const read: Read = { item, entry: await item.read(), place, failure: undefined };
    const identity = block.settings.identity ? await customIdentity(read, block.settings.identity, log) : undefined;
    const sighting = sight(item.raw, read.entry, identity, rules);
    if (sighting) reads.set(sighting, read);
  }

  const sightings = [...reads.keys()];
  const known: Known = {
    feedName: feed.origin.name,
    rules,
    now,
    restamps: state.restamps ?? false,
    unchanged: [...unchanged],
    missing: listed.filter((mark) => !unchanged.has(mark)),
    cabinet: new Cabinet(state.hasFiled ? memory.recall : undefined),
    listing: hasListing ? (brokenOff ? "partial" : "whole") : "none",
  };
  if (state.hasFiled) await fetchFolders(sightings, known);
  const { findings, listing, restamps } = identify(sightings, known);

  const novelties: Novelty[] = [];
  for (const { sighting, mark, change } of findings) {
    const { item, entry, place, failure } = reads.get(sighting) as Read;
    if (change !== "new") lastKnown = Math.max(lastKnown, place);
    if (change)
      novelties.push({ item, entry, place, entryKey: mark.entryKey, change, revision: mark.revision, failure });
  }
  const sameListing = listed === stored && findings.length === 0 && known.missing.length === 0;
  const folders = known.cabinet.changes();
  return { novelties, lastKnown, listing: hasListing && !sameListing ? listing : undefined, folders, restamps };
}
