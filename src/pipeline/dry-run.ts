// Polls that touch no state and no sink.
import type { FeedConfig } from "../config/config.ts";
import type { Page, Services } from "../sources/source.ts";
import { type FeedState, freshState } from "../store/state.ts";
import { Counters } from "../telemetry/counters.ts";
import { type IntakeContext, takeIn } from "./intake.ts";
import { openSource } from "./poll.ts";

const ENOUGH = new Error("enough has been read");

/** Reads a feed from its start, for as long as `onPage` returns true. */
export async function dryRun(
  feed: FeedConfig,
  services: Services,
  folder: string,
  onPage: (page: Page) => Promise<boolean>,
) {
  const source = await openSource(feed, services, folder);
  const commit = async (page: Page) => {
    const goOn = await onPage(page);
    if (page.brokenOff) throw new Error(page.brokenOff);
    if (!goOn) throw ENOUGH;
    return true;
  };
  try {
    const signal = new AbortController().signal;
    await commit(await source.poll({ cursor: undefined, signal, backfill: Infinity, dryRun: true, commit }));
  } catch (error) {
    if (error !== ENOUGH) throw error;
  } finally {
    await source.close?.();
  }
}

/** Shows `observe` the events of a page, as if nothing had been seen before and `backfill` held nothing back. */
export async function previewPage(
  page: Page,
  feed: FeedConfig,
  { clock, log }: Services,
  observe: IntakeContext["observe"],
) {
  const state: FeedState = { ...freshState(), backfill: { sent: 0, forced: true } };
  const memory = { listing: async () => [], recall: async () => [] };
  await takeIn(page.items ?? [], page, feed, state, {
    memory,
    now: clock.now(),
    log,
    counters: new Counters(),
    observe,
  });
}
