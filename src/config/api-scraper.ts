// Reads the config file of api-scraper, the Camel program that feedpipe replaces.
import { join } from "node:path";
import * as z from "zod";
import type { JsonObject } from "../base/json.ts";
import { table, text } from "../base/keys.ts";
import type { Problems } from "./problems.ts";

const schema = z.object({
  atom: z.array(text).min(1, "must not be empty"),
  persistence: text.optional(),
  hec: table({
    host: text.regex(/^[^/\s]+$/, 'expected "name:port"'),
    token: text,
    index: z.string().optional(),
    source: z.string().optional(),
    sourcetype: z.string().optional(),
    skipTlsVerify: z.union([z.boolean(), z.stringbool()], { error: "expected true or false" }).optional(),
  }),
});

export const isApiScraper = (file: JsonObject): boolean => "atom" in file;

export const stateDirIn = (persistence: unknown) =>
  typeof persistence === "string" ? join(persistence, "feedpipe") : undefined;

/** The same config in feedpipe's terms, with the settings under which its events stay as they were. */
export function fromApiScraper(file: JsonObject, problems: Problems, notices: string[]): JsonObject | undefined {
  const { atom, persistence, hec, atomURIFormat, ...others } = file;
  const old = problems.check(schema, { atom, persistence, hec }, (path) => path);
  if (!old) return undefined;
  if (atomURIFormat !== undefined) notices.push("atomURIFormat is ignored: feedpipe has no Camel endpoints");
  const { host, token, index, source, sourcetype, skipTlsVerify } = old.hec;
  const sink = {
    type: "hec",
    url: `https://${host}`,
    token,
    index: index || undefined,
    source: source || undefined,
    sourcetype: sourcetype || undefined,
    tls: skipTlsVerify ? { insecure: true } : undefined,
    health_events: false,
  };
  for (const key of ["feed", "sink"].filter((block) => block in others)) {
    problems.add([key], "cannot stand beside api-scraper's atom and [hec]; move those into [[feed]] and [sink.NAME]");
  }
  return {
    state_dir: stateDirIn(old.persistence),
    ...others,
    feed: [{ urls: old.atom, format: "xml", updates: "none" }],
    sink: { hec: sink },
  };
}
