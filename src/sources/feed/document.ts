// Text in, a feed out, whatever its format. Nothing in this folder but source.ts does I/O.
import { decodeText } from "../../base/text.ts";
import type { FeedDocument } from "../entry.ts";
import { notAFeed } from "./html-page.ts";
import { readJsonFeed } from "./json-feed.ts";
import { parseLeniently } from "./lenient.ts";
import { parseOutline } from "./outline.ts";
import { tryStrictly } from "./xml.ts";
import { FEED_ROOTS, readXmlFeed } from "./xml-feed.ts";

/** Blank lines or a script's warnings, before a declaration that would go unnoticed behind them. */
const BEFORE_DECLARATION = /^(?![{\xef\xfe\xff])(?:(?!<(?:\w+:)?(?:rss|feed|rdf)\b).)+?(?=<\?xml\s)/is;

export function decodeFeed(bytes: Buffer, charset?: string): string {
  const head = bytes.toString("latin1", 0, 2048);
  const skipped = head.startsWith("<?xml") ? 0 : (BEFORE_DECLARATION.exec(head)?.[0].length ?? 0);
  return decodeText(bytes.subarray(skipped), charset);
}

/** `base` is the URL that relative links start from. */
export async function readFeed(text: string, base: string | undefined): Promise<FeedDocument> {
  if (/^\s*[{[]\s*(?:["{\]}]|$)/.test(text)) return readJsonFeed(text, base);
  const { root, pieces } = parseOutline(text) ?? { root: tryStrictly(text) };
  if (root && FEED_ROOTS.test(root.name)) return readXmlFeed(root, base, true, pieces);
  const salvaged = root ? undefined : await parseLeniently(text);
  if (!salvaged) throw notAFeed(text, base);
  return readXmlFeed(salvaged.root, base, salvaged.complete);
}
