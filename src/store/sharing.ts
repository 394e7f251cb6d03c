// The seam between an engine and the other nodes on its state.
import type { Origin } from "../base/event.ts";
import type { SinkRef } from "./registry.ts";
import type { Claimed } from "./store.ts";
import type { FeedId } from "./tables.ts";

/** Polls and delivers the feeds that the store serves. */
export interface Worker {
  start(feeds: FeedId[]): void;
  /** Resolves when their polls have ended. */
  stop(feeds: FeedId[]): Promise<void>;
  /** Whether a batch with its events is in flight. */
  isBusy(feed: FeedId): boolean;
}

export interface Sharing {
  readonly nodeName: string;
  /** Takes the place of the store's. A single run waits here for its feeds, until the signal aborts. */
  claim(feeds: Origin[], sinks: SinkRef[], signal: AbortSignal): Promise<Claimed>;
  /** Takes and hands over feeds, as far as that can be done now. It must not overlap itself, or `claim`. */
  rebalance(worker: Worker): Promise<void>;
  /** Told when `rebalance` has something to do. */
  onUnbalanced: () => void;
}
