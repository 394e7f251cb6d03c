// JSON Feed 1 and 1.1.

import { unlessEmpty } from "../../base/collections.ts";
import { fingerprint } from "../../base/hash.ts";
import { isObject, type JsonObject, parseJson } from "../../base/json.ts";
import { checkEntryCount } from "../../base/limits.ts";
import { collapse } from "../../base/text.ts";
import type { Author, Entry, FeedDocument } from "../entry.ts";
import { parseDate } from "./dates.ts";
import { absolute, enclosure, htmlProse, parseAuthor, plainProse } from "./fields.ts";

const MAPPED = new Set(
  "id url title summary content_html content_text date_published date_modified author authors tags attachments".split(
    " ",
  ),
);

const textIn = (value: unknown) =>
  typeof value === "string" || typeof value === "number" ? String(value).trim() || undefined : undefined;

const listIn = (value: unknown): unknown[] => (value === undefined || value === null ? [] : [value].flat());

function authorsOf(owner: JsonObject): Author[] | undefined {
  const authors = (unlessEmpty(listIn(owner.authors)) ?? listIn(owner.author)).map((author) =>
    isObject(author) ? { name: textIn(author.name), uri: textIn(author.url) } : parseAuthor(textIn(author) ?? ""),
  );
  return unlessEmpty(
    authors.filter((author) => author !== undefined).filter((author) => Object.values(author).some(Boolean)),
  );
}

function mapItem(item: JsonObject, feed: JsonObject, base: string | undefined): Entry {
  const link = textIn(item.url) ?? textIn(item.external_url);
  const extensions = Object.entries(item).filter(([name]) => !MAPPED.has(name));
  return {
    id: textIn(item.id),
    title: collapse(textIn(item.title) ?? "") || undefined,
    link: link && absolute(link, base),
    servedLink: link,
    published: parseDate(textIn(item.date_published)),
    updated: parseDate(textIn(item.date_modified)),
    servedDate: textIn(item.date_published) ?? textIn(item.date_modified),
    authors: authorsOf(item) ?? authorsOf(feed),
    categories: unlessEmpty([...new Set(listIn(item.tags).flatMap((tag) => textIn(tag) ?? []))]),
    enclosures: unlessEmpty(
      listIn(item.attachments)
        .filter(isObject)
        .flatMap(({ url, mime_type, size_in_bytes }) => {
          const target = textIn(url);
          return target ? enclosure(absolute(target, base), textIn(mime_type), size_in_bytes) : [];
        }),
    ),
    extensions:
      unlessEmpty(extensions) && Object.fromEntries(extensions.map(([name, value]) => [name.toLowerCase(), value])),
    summary: plainProse(textIn(item.summary)),
    content: htmlProse(textIn(item.content_html)) ?? plainProse(textIn(item.content_text)),
  };
}

/** Ends a document that breaks off just after its last complete item. Undefined if it does not break off. */
function closeAfterLastItem(text: string): string | undefined {
  let depth = 0;
  let inString = false;
  let lastEnd = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === "\\" ? 1 : 0;
    else if (character === "{" || character === "[") depth++;
    else if ((character === "}" || character === "]") && --depth === 2) lastEnd = at + 1;
  }
  return depth > 0 && lastEnd > 0 ? `${text.slice(0, lastEnd)}]}` : undefined;
}

function parse(text: string): { feed: unknown; complete: boolean } {
  try {
    return { feed: parseJson(text), complete: true };
  } catch (cause) {
    if (!(cause instanceof SyntaxError)) throw cause;
    const closed = closeAfterLastItem(text);
    if (!closed) throw new Error("the document is not valid JSON", { cause });
    return { feed: parse(closed).feed, complete: false };
  }
}

export function readJsonFeed(text: string, url: string | undefined): FeedDocument {
  const { feed, complete } = parse(text);
  if (!isObject(feed) || !Array.isArray(feed.items) || !/jsonfeed\.org|^1(\.\d)?$/.test(String(feed.version))) {
    throw new Error('this JSON is no JSON Feed, which has "version" and "items"; an API needs type = "json"');
  }
  checkEntryCount(feed.items.length);
  const base = url ?? textIn(feed.home_page_url);
  const items = feed.items
    .filter(isObject)
    .filter((item) => Object.keys(item).length > 0)
    .map((item) => ({ raw: fingerprint(JSON.stringify(item)), read: () => mapItem(item, feed, base) }));
  return { title: textIn(feed.title), items, ttl: undefined, complete };
}
