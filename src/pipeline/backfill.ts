import type { FeedSettings, Page } from "../sources/source.ts";
import type { Backfill } from "../store/state.ts";

/** How many more entries an unfinished first poll may send. */
export function allowance(backfill: Backfill, setting: FeedSettings["backfill"]): number {
  if (backfill.forced || setting === "all") return Infinity;
  return setting === "none" ? 0 : Math.max(0, setting - backfill.sent);
}

/**
 * In a first poll that is tried again, the place in the page from which entries were there all along. Those before
 * it have been published since. A document that breaks off every time must not hold back its news for ever.
 */
export function startOfBackfill(backfill: Backfill, page: Page, newestFirst: boolean, lastKnown: number): number {
  if (!backfill.interrupted || !newestFirst) return 0;
  return page.brokenOff ? Infinity : lastKnown + 1;
}
