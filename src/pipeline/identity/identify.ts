// What is new and what has changed: a pure function of a page's entries and the marks that they lead to.
import { fingerprint } from "../../base/hash.ts";
import type { Mark } from "../../store/state.ts";
import { Cabinet } from "./cabinet.ts";
import { currentText, currentWhole, markId, type Rules, type Sighting, sharedHandle, twinHandle } from "./keys.ts";
import { match } from "./match.ts";

/** An entry that goes back further than this counts as updated. */
const VERSIONS_KEPT = 32;

export interface Known {
  /** Goes into entry keys, so that they differ between feeds. */
  feedName: string;
  rules: Rules;
  now: number;
  restamps: boolean;
  /** The last listing, by whether each entry is served exactly as it was. */
  unchanged: Mark[];
  missing: Mark[];
  cabinet: Cabinet;
  /**
   * - `whole`: the page is all that the feed lists, so entries that it lacks have left.
   * - `partial`: it broke off, so they may not have.
   * - `none`: there is no listing, and every mark is filed.
   */
  listing: "whole" | "partial" | "none";
}

export interface Finding {
  sighting: Sighting;
  mark: Mark;
  /** Undefined if there is nothing to send. */
  change: "new" | "updated" | undefined;
}

export interface Identified {
  findings: Finding[];
  listing: Mark[];
  restamps: boolean;
}

/** Fetches every folder that `identify` may read or change. */
export async function fetchFolders(sightings: Sighting[], { cabinet, missing, unchanged }: Known): Promise<void> {
  const keysOf = (seen: Sighting) => (seen.custom ? [seen.key, seen.nativeKey] : [seen.key]);
  await cabinet.fetch([
    ...sightings.flatMap(keysOf),
    ...sightings.flatMap((seen) => (seen.date === undefined ? [] : twinHandle(seen.linkKey, seen.text, seen.date))),
    // A mark that is missing may turn out to share its key.
    ...missing.flatMap((mark) => Cabinet.touchedBy(mark)),
  ]);
  const shared = sharedKeys(sightings, unchanged, [...missing, ...cabinet.marks()], cabinet).isShared;
  await cabinet.fetch(
    sightings.flatMap((seen) =>
      keysOf(seen).flatMap((key) => (shared(key) ? sharedHandle(key, seen.linkKey, seen.text) : [])),
    ),
  );
  const reachable = [...missing, ...cabinet.marks()];
  await cabinet.fetch(
    reachable.flatMap((mark) => [
      ...Cabinet.touchedBy(mark),
      ...(shared(mark.key) ? Cabinet.touchedBy({ ...mark, shared: true }) : []),
    ]),
  );
}

function sharedKeys(sightings: Sighting[], unchanged: Mark[], others: Mark[], cabinet: Cabinet) {
  const keyCounts = new Map<string, number>();
  const flagged = new Set<string>();
  for (const { key } of sightings) keyCounts.set(key, (keyCounts.get(key) ?? 0) + 1);
  for (const { key } of unchanged) keyCounts.set(key, (keyCounts.get(key) ?? 0) + 1);
  for (const marks of [unchanged, others]) for (const mark of marks) if (mark.shared) flagged.add(mark.key);
  const isShared = (key: string) => (keyCounts.get(key) ?? 0) > 1 || flagged.has(key) || cabinet.isShared(key);
  return { keyCounts, isShared };
}

/** Exact copies are one. Under the user's own `identity`, another link does not make another entry. */
function withoutCopies(sightings: Sighting[], unchanged: Mark[]): Sighting[] {
  const signature = (one: Sighting | Mark, whole: string) => one.key + (one.custom ? "" : one.linkKey) + whole;
  const keys = new Set(sightings.map(({ key }) => key));
  const twins = unchanged.filter(({ key }) => keys.has(key));
  if (keys.size === sightings.length && twins.length === 0) return sightings;
  const seen = new Set(twins.map((mark) => signature(mark, currentWhole(mark))));
  return sightings.filter((one) => !seen.has(signature(one, one.whole)) && seen.add(signature(one, one.whole)));
}

const isNewer = (seen: Sighting, mark: Mark) =>
  seen.date !== undefined && mark.date !== undefined && seen.date > mark.date;

const withLast = (versions: string[], version: string) =>
  [...versions.filter((earlier) => earlier !== version), version].slice(-VERSIONS_KEPT);

function markOf(seen: Sighting, rules: Rules, entryKey: string, shared: boolean): Mark {
  const { raw, key, linkKey, id, link, fallback, custom, text, whole, date } = seen;
  return {
    entryKey,
    revision: 1,
    raw,
    key,
    linkKey,
    texts: [text],
    wholes: [whole],
    id,
    link,
    date,
    seenAt: undefined,
    fallback,
    custom,
    scheme: rules.scheme,
    shared: shared || undefined,
  };
}

function revise(seen: Sighting, known: Mark, rules: Rules, restamps: boolean, shared: boolean): Finding {
  const sameText = seen.text === currentText(known);
  const wentBack = !sameText && known.texts.includes(seen.text);
  // Two caches that disagree bring back an earlier text with its earlier date.
  const isEcho = wentBack && !rules.records && (restamps || !isNewer(seen, known));
  const textChanged = !sameText && !isEcho;
  const fieldChanged = !known.wholes.includes(seen.whole) || (!isEcho && seen.linkKey !== known.linkKey);
  const updated = rules.updates !== "none" && (textChanged || (rules.updates === "any" && fieldChanged));
  const mark = markOf(seen, rules, known.entryKey, shared);
  mark.revision = known.revision + (updated ? 1 : 0);
  if (!rules.records) {
    mark.texts = textChanged ? withLast(known.texts, seen.text) : known.texts;
    mark.wholes = withLast(known.wholes, seen.whole);
    // A stale copy must not wind the date back, or the next earlier text would look newer than the last revision.
    const isStaleCopy = sameText && !restamps && known.texts.length > 1 && known.wholes.includes(seen.whole);
    if (isEcho || (isStaleCopy && !isNewer(seen, known))) mark.date = known.date;
  }
  return { sighting: seen, mark, change: updated ? "updated" : undefined };
}

export function identify(all: Sighting[], known: Known): Identified {
  const { feedName, rules, now, unchanged, missing, cabinet } = known;
  const sightings = withoutCopies(all, unchanged);
  const listedIds = new Set([...unchanged, ...missing].map(markId));
  const filedById = new Map(cabinet.marks().map((mark) => [markId(mark), mark]));
  // Sweeps are rare, so a mark may outlast its retention. A record's age lags, and is left to the sweep.
  const isExpired = ({ seenAt = now }: Mark) => known.listing !== "none" && now - seenAt > rules.retention;
  const filed = [...filedById.values()].filter((mark) => !listedIds.has(markId(mark)) && !isExpired(mark));
  const { keyCounts, isShared } = sharedKeys(sightings, unchanged, [...missing, ...filed], cabinet);
  const pairs = match(sightings, { rules, missing, filed, keyCounts, isShared, restamps: known.restamps });
  const restamps =
    known.restamps || pairs.entries().some(([seen, mark]) => seen.text === currentText(mark) && isNewer(seen, mark));

  const entryKeys = new Set([...unchanged, ...missing].map((mark) => mark.entryKey));
  const findings = sightings.map((seen): Finding => {
    const shared = isShared(seen.key);
    const before = pairs.get(seen);
    if (before) return revise(seen, before, rules, restamps, shared);
    const usual = shared ? undefined : fingerprint(`${feedName}\0${seen.key}`);
    const entryKey = usual && !entryKeys.has(usual) ? usual : fingerprint(`${feedName}\0${seen.key}${seen.raw}${now}`);
    return { sighting: seen, mark: markOf(seen, rules, entryKey, shared), change: "new" };
  });

  const flag = (mark: Mark) => (!mark.shared && isShared(mark.key) ? { ...mark, shared: true } : mark);
  const paired = new Set(pairs.values());
  for (const mark of filedById.values()) if (isExpired(mark)) cabinet.remove(mark);
  for (const mark of filed) {
    if (paired.has(mark) || flag(mark) === mark) continue;
    cabinet.remove(mark);
    cabinet.file(flag(mark));
  }
  const listing = unchanged.map(flag);
  for (const { sighting, mark } of findings) {
    const before = pairs.get(sighting);
    // Renewing a record's age at every poll would rewrite a whole table each time.
    const isFresh = before?.seenAt !== undefined && now - before.seenAt < rules.retention / 10;
    if (
      known.listing === "none" &&
      isFresh &&
      before.raw === mark.raw &&
      before.key === mark.key &&
      before.shared === mark.shared &&
      before.scheme === mark.scheme
    )
      continue;
    if (before?.seenAt !== undefined) cabinet.remove(before);
    if (known.listing === "none") cabinet.file({ ...mark, seenAt: now });
    else listing.push(mark);
  }
  for (const mark of missing) {
    if (paired.has(mark)) continue;
    if (known.listing === "partial") listing.push(flag(mark));
    else cabinet.file({ ...flag(mark), seenAt: now });
  }
  return { findings, listing, restamps };
}
