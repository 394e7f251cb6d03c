import { explain } from "../../base/errors.ts";
import { text } from "../../base/keys.ts";
import { charsetOf } from "../../http/headers.ts";
import { Downloader, downloadKeys, type Validators } from "../download.ts";
import { defineSource, Throttled } from "../source.ts";
import { decodeFeed, readFeed } from "./document.ts";

const keys = {
  ...downloadKeys,
  opml: text.optional().describe("An OPML file. Each feed in it gets this block's settings."),
};

export const feedSource = defineSource(keys, {
  type: "feed",
  memory: "listing",
  newestFirst: true,
  schemes: ["http", "https", "file"],
  open: (settings, context) => ({
    async poll({ cursor, signal }) {
      const downloader = new Downloader(settings, context);
      const known = downloader.usable(cursor as Validators | undefined);
      const { document, validators, freshFor, quietFor } = await downloader.download(known, signal);
      if (!document) return { cursor: validators, freshFor: Math.max(freshFor ?? 0, validators.ttl ?? 0), quietFor };

      const { bytes, headers, url, cutOff } = document;
      const base = url && downloader.mask(url.origin + url.pathname + url.search);
      const feed = await readFeed(downloader.mask(decodeFeed(bytes, charsetOf(headers))), base).catch((error) => {
        throw new Throttled(cutOff ? `the connection broke off: ${explain(cutOff)}` : explain(error), quietFor ?? 0);
      });
      const { items, title, ttl } = feed;
      if (!feed.complete) {
        const brokenOff = `the document breaks off before its end${cutOff ? `: ${explain(cutOff)}` : ""}`;
        // With no validators stored, the next poll is sure to get the whole document.
        return { items, title, cursor: undefined, brokenOff, quietFor };
      }
      validators.ttl = ttl;
      return {
        items,
        title,
        cursor: validators,
        exhaustive: true,
        freshFor: Math.max(freshFor ?? 0, ttl ?? 0),
        quietFor,
      };
    },
  }),
});
