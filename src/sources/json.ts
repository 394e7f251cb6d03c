// Any JSON API as a feed.
import type * as z from "zod";
import { explain } from "../base/errors.ts";
import { expression } from "../base/expression.ts";
import { fingerprint } from "../base/hash.ts";
import { isObject, parseJson } from "../base/json.ts";
import { count } from "../base/keys.ts";
import { clip, decodeText } from "../base/text.ts";
import { charsetOf, nextLink } from "../http/headers.ts";
import { type Document, Downloader, downloadKeys, type Validators } from "./download.ts";
import type { Item } from "./entry.ts";
import { keyedRecord, recordsIn } from "./record.ts";
import {
  defineSource,
  type FeedSettings,
  type Page,
  type Poll,
  type Source,
  type SourceContext,
  Throttled,
} from "./source.ts";

const keys = {
  ...downloadKeys,
  entries: expression
    .optional()
    .describe("JSONata over the document: its records. Unset, the document, or its members if it is a list."),
  max_pages: count.default(10).describe('How far `Link: rel="next"` is followed.'),
};

type Settings = FeedSettings & z.output<z.ZodObject<typeof keys>>;

/** The first page's validators are stored only once the poll has ended, so one that failed later is done in full. */
interface Cursor {
  validators?: Validators;
  /** A fingerprint of the `entries` that the document was read with. Another may find other records in it. */
  entries?: string | undefined;
  /** The furthest page at which the records may lie that a poll failed to read. */
  failedPage?: number;
}

function parseDocument(text: string): unknown {
  if (/^\s*</.test(text)) throw new Error("the document is an HTML page or XML, not JSON");
  try {
    return parseJson(text);
  } catch (error) {
    throw error instanceof SyntaxError ? new Error(`the document is not JSON: ${clip(error.message, 200)}`) : error;
  }
}

class JsonApi implements Source {
  private readonly downloader: Downloader;

  constructor(
    private readonly settings: Settings,
    private readonly context: SourceContext,
  ) {
    this.downloader = new Downloader(settings, context, "application/json, */*;q=0.8");
  }

  async poll({ cursor, signal, commit, backfill }: Poll): Promise<Page> {
    const stored = cursor as Cursor | undefined;
    const entries = this.settings.entries && fingerprint(this.settings.entries.source);
    const known = stored?.entries === entries ? this.downloader.usable(stored?.validators) : undefined;
    const { validators, freshFor, ...first } = await this.downloader.download(known, signal);
    let { document, quietFor } = first;
    const lastPage = (rest: Partial<Page>): Page => ({ cursor: { validators, entries }, freshFor, quietFor, ...rest });
    const { max_pages: maxPages } = this.settings;
    let failedPage = stored?.failedPage ?? 0;
    let allHeldNews = true;
    for (let page = 1; document; page++) {
      const items = await this.itemsOf(document).catch((error) => {
        throw new Throttled(`${page > 1 ? `page ${page}: ` : ""}${explain(error)}`, quietFor ?? 0);
      });
      const next = this.nextUrl(document);
      if (!next) return lastPage({ items, exhaustive: true });
      // New records push those of the page that failed further back, perhaps past max_pages.
      const pushed = failedPage > 0 && allHeldNews ? failedPage + 1 : failedPage;
      const hasNews = await commit({ items, cursor: { failedPage: Math.max(page + 1, pushed) } });
      allHeldNews &&= hasNews;
      if (hasNews) failedPage = pushed;
      const limit = Math.min(Math.max(maxPages, failedPage), 2 * maxPages);
      if (hasNews && page >= limit && backfill === undefined) {
        this.warn("max_pages ended the poll while pages still held news; later pages are not read");
      }
      if (page >= limit || (known && !hasNews)) return lastPage({ items: [], exhaustive: page >= limit });
      ({ document, quietFor } = await this.downloader.download(undefined, signal, next).catch((error) => {
        throw new Throttled(`page ${page + 1}: ${explain(error)}`, error instanceof Throttled ? error.quietFor : 0);
      }));
    }
    return lastPage({});
  }

  private async itemsOf({ bytes, headers, cutOff }: Document): Promise<Item[]> {
    if (cutOff) throw new Error(`the connection broke off: ${explain(cutOff)}`);
    const value = parseDocument(this.downloader.mask(decodeText(bytes, charsetOf(headers))));
    const records = this.settings.entries ? await this.settings.entries.evaluate(value, "entries") : value;
    if (records !== undefined && records !== null) return recordsIn(records).map(keyedRecord);
    const hint = isObject(value) ? `; the document's keys are: ${clip(Object.keys(value).join(", "), 200)}` : "";
    throw new Error(this.settings.entries ? `entries yields nothing${hint}` : "the document is null");
  }

  /** The feed's credentials go with the request, so it must stay at their origin. */
  private nextUrl({ headers, url }: Document): string | undefined {
    const link = nextLink(headers);
    if (link === undefined || !url) return undefined;
    const next = URL.parse(link, url.href);
    if (next?.origin === new URL(this.context.address.url).origin) return next.href;
    this.warn("the next page is at another origin than the feed's url, and is not read");
    return undefined;
  }

  private warn(message: string): void {
    this.context.log.warn(message, { feed: this.context.name });
  }
}

export const jsonSource = defineSource(keys, {
  type: "json",
  memory: "keyed",
  newestFirst: true,
  schemes: ["http", "https", "file"],
  open: (settings, context) => new JsonApi(settings, context),
});
