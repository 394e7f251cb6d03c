// When to poll next. The scheduler itself holds no policy.
import { HOUR, MINUTE } from "../base/clock.ts";
import type { FeedState } from "../store/state.ts";

const DEFAULT_INTERVAL = 5 * MINUTE;
const LONGEST_CACHE_HINT = HOUR;
const LONGEST_BACKOFF = HOUR;
export const LONGEST_QUIET = 6 * HOUR;

/** A number in [0, 1) that gives each feed its own place in the interval. */
const phaseOf = (name: string) => Bun.hash.xxHash32(name) / 2 ** 32;

/** `interval` is undefined if the user did not set it. A feed that has never been polled is due at 0. */
export function nextPoll(name: string, interval: number | undefined, state: FeedState): number {
  const { lastPoll, failures, freshFor = 0, quietUntil = 0 } = state;
  if (lastPoll === undefined) return quietUntil;
  const usual = interval ?? DEFAULT_INTERVAL;
  if (failures > 0) {
    const backoff = Math.min(usual * 2 ** (failures - 1), 10 * usual, LONGEST_BACKOFF);
    return Math.max(lastPoll + Math.max(backoff, usual), quietUntil);
  }
  const period = interval ?? Math.max(usual, Math.min(freshFor, LONGEST_CACHE_HINT));
  // Feeds that were first polled together drift to their own slots. With a cache hint, never before it runs out.
  const earliest = lastPoll + (period > usual ? period : usual / 10);
  const offset = Math.floor(phaseOf(name) * usual);
  const slot = Math.ceil((earliest - offset) / usual) * usual + offset;
  return Math.max(period > usual ? Math.min(slot, lastPoll + LONGEST_CACHE_HINT) : slot, quietUntil);
}
