// How entries are recognised: what is fingerprinted, and under which handles a mark is filed.
import { fingerprint } from "../../base/hash.ts";
import { collapse } from "../../base/text.ts";
import type { Entry, Prose } from "../../sources/entry.ts";
import type { Mark } from "../../store/state.ts";

export interface Rules {
  updates: "text" | "any" | "none";
  /** In lower case. */
  ignoreParams: readonly string[];
  /** A fingerprint of the `identity` expression, if there is one. */
  scheme: string | undefined;
  /** Records have exact ids, and any change to one counts. */
  records: boolean;
  retention: number;
}

/** Changing this list changes stored keys, so `rulesVersion` includes it. */
const TRACKING =
  /^(?:utm_\w*|mtm_\w+|pk_(?:campaign|kwd|source|medium|content|cid)|(?:fb|g|d|ms|y|tw|tt)clid|[gw]braid|gad_source|igshid|mc_[ce]id|mkt_tok|_hs(?:enc|mi)|_ga|_gl)$/;

/** Differs between any two settings under which an entry would get different keys. */
export const rulesVersion = ({ ignoreParams, scheme, records }: Rules): string =>
  fingerprint(JSON.stringify([ignoreParams.toSorted(), scheme, records, TRACKING.source]));

/** An id or link without what does not count: http against https, and the ignored parameters. */
function comparable(served: string, rules: Rules): string {
  if (rules.records) return served;
  const url = served.startsWith("https:") ? `http:${served.slice(6)}` : served.replace(/^https?:/i, "http:");
  const queryStart = url.indexOf("?");
  const queryEnd = url.includes("#") ? url.indexOf("#") : url.length;
  if (queryStart < 0 || queryStart > queryEnd) return url;
  const kept = url
    .slice(queryStart + 1, queryEnd)
    .split("&")
    .filter((pair) => {
      const name = (pair.split("=", 1)[0] ?? "").toLowerCase();
      return pair && !TRACKING.test(name) && !rules.ignoreParams.includes(name);
    });
  return url.slice(0, queryStart) + (kept.length > 0 ? `?${kept.join("&")}` : "") + url.slice(queryEnd);
}

type Served = Pick<Mark, "id" | "link" | "fallback">;

const nativeKey = ({ id, link, fallback = "" }: Served, rules: Rules) =>
  fingerprint(comparable(id ?? link ?? fallback, rules));

const linkKey = ({ link }: Served, rules: Rules) => (link === undefined ? "" : fingerprint(comparable(link, rules)));

/** An entry as this poll shows it. */
export interface Sighting extends Served {
  raw: string;
  key: string;
  /** The key that it would have without an `identity` expression. */
  nativeKey: string;
  linkKey: string;
  custom: string | undefined;
  text: string;
  whole: string;
  date: number | undefined;
}

/** White space is no change. */
const wordsOf = (prose: Prose | undefined) => (prose?.text ? fingerprint(collapse(prose.text)) : "");

const textFingerprint = ({ title = "", summary, content }: Entry) =>
  fingerprint(`${title}\0${wordsOf(summary)}\0${wordsOf(content)}`);

/** A changed picture or link target shows only here. */
const markupOf = (prose: Prose | undefined) => (prose?.html === undefined ? "" : fingerprint(prose.html));

/** `identity` is the value of that expression. Returns undefined for an item with no field at all. */
export function sight(raw: string, entry: Entry, identity: string | undefined, rules: Rules): Sighting | undefined {
  const { id, servedLink: link, title, servedDate, summary, content } = entry;
  const { published, updated, authors, categories, enclosures, extensions } = entry;
  const text = rules.records ? raw : textFingerprint(entry);
  const others = rules.records ? "" : JSON.stringify([published, updated, authors, categories, enclosures, extensions]);
  const whole = rules.records ? raw : fingerprint(text + others + markupOf(summary) + markupOf(content));
  let fallback: string | undefined;
  if (id === undefined && link === undefined) {
    if (title || servedDate) fallback = fingerprint(`${title}\0${servedDate}`);
    else if (summary?.text || content?.text) fallback = text;
    else if (rules.records || summary || content || categories || enclosures || extensions || authors) {
      fallback = whole;
    } else return undefined;
  }
  const served = { id, link, fallback };
  const native = nativeKey(served, rules);
  const custom = identity === undefined ? undefined : fingerprint(`${rules.scheme}${identity}`);
  return {
    id,
    link,
    fallback,
    raw,
    key: custom ?? native,
    nativeKey: native,
    linkKey: linkKey(served, rules),
    custom,
    text,
    whole,
    date: updated ?? published,
  };
}

/** Made under another `identity` expression, which cannot be run on an entry that is no longer there. */
export const isStale = (mark: Mark, rules: Rules): boolean => mark.scheme !== rules.scheme;

export function rekey(mark: Mark, rules: Rules): Mark {
  const key = (isStale(mark, rules) ? undefined : mark.custom) ?? nativeKey(mark, rules);
  return { ...mark, key, linkKey: linkKey(mark, rules) };
}

/** Entries that share a key are filed apart, so that no folder grows with the feed's history. */
export const sharedHandle = (key: string, linkKey: string, text: string): string => fingerprint(key + linkKey + text);

/** Finds an entry whose publisher has given it another id. */
export const twinHandle = (linkKey: string, text: string, date: number): string =>
  fingerprint(`${linkKey}${text}@${date}`);

export const currentText = (mark: Mark): string => mark.texts[mark.texts.length - 1] ?? "";
export const currentWhole = (mark: Mark): string => mark.wholes[mark.wholes.length - 1] ?? "";

export function handlesOf(mark: Mark): string[] {
  const own = mark.shared ? sharedHandle(mark.key, mark.linkKey, currentText(mark)) : mark.key;
  return mark.date === undefined ? [own] : [own, twinHandle(mark.linkKey, currentText(mark), mark.date)];
}

/** Tells marks apart, and is the same for the copies of one. */
export const markId = (mark: Mark): string => mark.entryKey + (mark.id ?? "");
