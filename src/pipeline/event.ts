// The event's shape. Short fields come first, since Splunk extracts fields only from the start of an event.
import { isoTime } from "../base/clock.ts";
import type { NewEvent } from "../base/event.ts";
import { isObject, type JsonObject } from "../base/json.ts";
import { clip } from "../base/text.ts";
import type { Entry, Prose } from "../sources/entry.ts";
import { escapeMarkup } from "../sources/feed/xml.ts";
import type { FeedSettings } from "../sources/source.ts";

const MAX_EVENT_BYTES = 900_000;

export interface FeedField {
  name: string;
  url: string;
  title: string | undefined;
}

/** What feedpipe adds to an entry. */
export interface Circumstances {
  id: string;
  entryKey: string;
  change: "new" | "updated";
  revision: number;
  backfill: boolean;
  feed: FeedField;
  observed: string;
}

function shape(prose: Prose | undefined, form: FeedSettings["content"]): string | undefined {
  if (!prose || form === "none") return undefined;
  return form === "html" ? (prose.html ?? escapeMarkup(prose.text)) : prose.text || undefined;
}

/** Without circumstances it is the entry alone, as `identity` sees it. Undefined fields are left out of the JSON. */
export function buildEvent(entry: Entry, settings: Pick<FeedSettings, "content" | "fields">, added?: Circumstances) {
  return {
    event_id: added?.id,
    entry_key: added?.entryKey,
    change: added?.change,
    revision: added?.revision,
    backfill: added?.backfill,
    feed: added?.feed,
    id: entry.id,
    title: entry.title,
    link: entry.link,
    published: isoTime(entry.published),
    updated: isoTime(entry.updated),
    observed: added?.observed,
    position: entry.position,
    fields: settings.fields,
    authors: entry.authors,
    categories: entry.categories,
    enclosures: entry.enclosures,
    extensions: entry.extensions,
    summary: shape(entry.summary, settings.content),
    content: shape(entry.content, settings.content),
    data: entry.data,
  };
}

/** Sets fields, and removes those that are null. New ones go before the long ones. */
export function withFields(event: JsonObject, fields: JsonObject): JsonObject {
  const { summary, content, data, ...short } = { ...event, ...fields };
  const changed: JsonObject = Object.assign(short, { summary, content, data });
  for (const name in fields) if (fields[name] === null) changed[name] = undefined;
  return changed;
}

const fits = (json: string) => json.length * 3 <= MAX_EVENT_BYTES || Buffer.byteLength(json) <= MAX_EVENT_BYTES;

/** Shortens every text to `length` characters and every list to that many members, but never ids and the like. */
function shorten(value: unknown, length: number): unknown {
  if (typeof value === "string") return clip(value, Math.max(length, 200));
  if (Array.isArray(value)) return value.slice(0, length).map((member) => shorten(member, length));
  if (!isObject(value)) return value;
  const members = Object.entries(value).slice(0, length);
  return Object.fromEntries(members.map(([name, member]) => [clip(name, 200), shorten(member, length)]));
}

/** The longest version that fits. */
function cut(encodeAt: (length: number) => string): string {
  let [low, high] = [0, MAX_EVENT_BYTES];
  while (high - low > low / 200 + 1) {
    const middle = (low + high) >> 1;
    if (fits(encodeAt(middle))) low = middle;
    else high = middle;
  }
  return encodeAt(low);
}

/** JSON of at most MAX_EVENT_BYTES. `json` is the whole event's. */
export function limitSize(event: JsonObject | string, json: string): string {
  if (fits(json)) return json;
  if (typeof event === "string") return cut((length) => JSON.stringify(`${clip(event, length)}<!-- truncated -->`));
  const fields = Object.entries(withFields(event, { truncated: true }));
  return cut((length) =>
    JSON.stringify(Object.fromEntries(fields.map(([name, value]) => [name, shorten(value, length)]))),
  );
}

export function healthEvent(state: "failing" | "recovered" | "alive", now: number, details: JsonObject): NewEvent {
  const id = crypto.randomUUID();
  const json = JSON.stringify({ event_id: id, state, observed: isoTime(now), ...details });
  return { id, kind: "health", observed: now, dated: now, json };
}
