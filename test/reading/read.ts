import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildEvent } from "../../src/pipeline/event.ts";
import { decodeFeed, readFeed } from "../../src/sources/feed/document.ts";

export const sample = (name) => readFileSync(join(import.meta.dir, "../samples", name), "utf8");

export const eventsOf = ({ items }, content = "text") =>
  Array.fromAsync(items, async (item) => buildEvent(await item.read(), { content }));

/** A document, as text or bytes, with its entries as events. */
export async function read(document, { charset, content } = {}) {
  const feed = await readFeed(decodeFeed(Buffer.from(document), charset), "https://example.org/feed");
  const events = await eventsOf(feed, content);
  return { ...feed, events, titles: events.map(({ title }) => title) };
}

export const rss = (...items) =>
  `<rss><channel>${items.map((item) => `<item>${item}</item>`).join("\n")}</channel></rss>`;

export const atom = (entry) => `<feed xmlns="http://www.w3.org/2005/Atom"><entry>${entry}</entry></feed>`;
