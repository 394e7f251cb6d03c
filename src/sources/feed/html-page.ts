import { Parser } from "htmlparser2";
import { clip } from "../../base/text.ts";
import { absolute } from "./fields.ts";

/** Feed links stand in a page's head, and the parser slows down on deep nesting. */
const HEAD_LENGTH = 200_000;

function linkedFeeds(html: string, base: string | undefined): string[] {
  const links = new Set<string>();
  new Parser({
    onopentag(name, { rel = "", type = "", href }) {
      const isFeed = name === "link" && /\balternate\b/i.test(rel) && /(rss|atom|rdf)\+xml|feed\+json/i.test(type);
      if (isFeed && href) links.add(clip(absolute(href.trim(), base), 300));
    },
  }).end(html.slice(0, HEAD_LENGTH));
  return [...links].slice(0, 5);
}

/** Says what came in place of a feed. */
export function notAFeed(text: string, base: string | undefined): Error {
  if (!text.trim()) return new Error("the document is empty");
  if (/<(?:!doctype\s+html|html|head|body)[\s>]/i.test(text)) {
    const feeds = linkedFeeds(text, base);
    return new Error(`this is an HTML page, not a feed${feeds.length ? `; it links to ${feeds.join(" and ")}` : ""}`);
  }
  const first = /<([A-Za-z][\w:.-]{0,50})/.exec(text)?.[1];
  return new Error(`this is not Atom, RSS or JSON Feed${first ? `: its first element is <${first}>` : ""}`);
}
