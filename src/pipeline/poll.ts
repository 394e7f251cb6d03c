// One poll of one feed: from its source, through intake, into the store.
import { append } from "../base/collections.ts";
import { explain, Fatal } from "../base/errors.ts";
import type { NewEvent } from "../base/event.ts";
import { fingerprint } from "../base/hash.ts";
import type { FeedConfig, SinkConfig } from "../config/config.ts";
import { type Page, type Services, type Source, Throttled } from "../sources/source.ts";
import type { FeedState } from "../store/state.ts";
import type { Commit, Rejection, Store } from "../store/store.ts";
import type { FeedId, SinkId } from "../store/tables.ts";
import type { Counters } from "../telemetry/counters.ts";
import { redact } from "../telemetry/secrets.ts";
import { allowance } from "./backfill.ts";
import { healthEvent } from "./event.ts";
import { refile, sweep } from "./identity/upkeep.ts";
import { type Outgoing, takeIn } from "./intake.ts";
import { rulesOf } from "./recognise.ts";
import { LONGEST_QUIET, nextPoll } from "./schedule.ts";

const FAILING_AFTER = 3;

export interface PollerContext extends Services {
  store: Store;
  counters: Counters;
  folder: string;
  sinkIds: Map<SinkConfig, SinkId>;
  maxQueue: number;
}

/** `held` means that a full queue stopped the poll, and `aborted` that the signal did. Neither counts as a poll. */
export type PollResult = "done" | "failed" | "held" | "aborted";

class QueueFull extends Error {}

export const openSource = ({ origin, address, block }: FeedConfig, services: Services, folder: string) => {
  const { http, clock, log } = services;
  return block.type.open(block.settings, { http, clock, log, folder, name: origin.name, address, tls: block.tls });
};

export class Poller {
  private readonly openSources = new Map<FeedId, Source>();
  private readonly complained = new Set<FeedId>();

  constructor(private readonly context: PollerContext) {}

  /** A feed that has moved is due at once, whatever its old server said. */
  dueAt(id: FeedId, feed: FeedConfig, ignoreSchedule: boolean): number {
    const state = this.context.store.state(id);
    if (ignoreSchedule && !state.quietUntil) return 0;
    if (state.address !== fingerprint(feed.origin.url)) return 0;
    // A schedule made under a clock that was ahead would silence the feed.
    if ((state.lastPoll ?? 0) > this.context.clock.now()) return 0;
    return ignoreSchedule ? (state.quietUntil ?? 0) : nextPoll(feed.origin.name, feed.block.settings.interval, state);
  }

  isHeld(id: FeedId, { block }: FeedConfig): boolean {
    const { store, sinkIds, maxQueue } = this.context;
    return block.sinks.some((sink) => {
      const queue = store.queue(sinkIds.get(sink) as SinkId);
      return queue.bytes > maxQueue && (queue.lanes.get(id)?.events ?? 0) > 0;
    });
  }

  /** Rejects only if the state can no longer be used. */
  async poll(id: FeedId, feed: FeedConfig, signal: AbortSignal): Promise<PollResult> {
    if (this.isHeld(id, feed)) return "held";
    const { store, clock, counters } = this.context;
    if (store.database.reopened) await store.database.reopened;
    const startedAt = clock.now();
    let last: Page | undefined;
    let commit: Commit;
    let error: string | undefined;
    let quietFor = 0;
    try {
      last = await this.read(id, feed, signal);
      quietFor = last.quietFor ?? 0;
      commit = await this.prepare(id, feed, last);
      error = last.brokenOff;
    } catch (thrown) {
      if (thrown instanceof Fatal) throw thrown;
      if (thrown instanceof QueueFull) return "held";
      if (signal.aborted) return "aborted";
      commit = { state: { ...store.state(id) } };
      error = explain(thrown);
      if (thrown instanceof Throttled) quietFor = thrown.quietFor;
    }

    const { readAt, backfill: isFirst } = commit.state;
    this.conclude(id, feed, commit, { startedAt, error: error && redact(error).slice(0, 1000), quietFor, last });
    const isRoutine = !error && !quietFor && !last?.items && !commit.events && !isFirst;
    if (isRoutine) store.noteState(id, commit.state);
    else await store.commit(id, commit);
    counters.polls[error ? "failed" : last?.items ? "read" : "unchanged"]++;
    if (!error && last?.exhaustive) await this.forgetOldMarks(id, feed, readAt);
    return error ? "failed" : "done";
  }

  async closeSources(ids: Iterable<FeedId> = this.openSources.keys()): Promise<void> {
    const closing = [...ids].map((id) => {
      const source = this.openSources.get(id);
      this.openSources.delete(id);
      return source?.close?.();
    });
    await Promise.allSettled(closing);
  }

  private async read(id: FeedId, feed: FeedConfig, signal: AbortSignal): Promise<Page> {
    const { store, folder } = this.context;
    const { type, settings } = feed.block;
    const source = this.openSources.get(id) ?? (await openSource(feed, this.context, folder));
    if (source.close) this.openSources.set(id, source);
    const state = store.state(id);
    return source.poll({
      cursor: state.type === type.type ? state.cursor : undefined,
      signal,
      backfill: state.backfill && allowance(state.backfill, settings.backfill),
      dryRun: false,
      commit: async (page) => {
        signal.throwIfAborted();
        const { hasNews, ...commit } = await this.prepare(id, feed, page);
        await store.commit(id, commit);
        if (this.isHeld(id, feed)) throw new QueueFull();
        return hasNews;
      },
    });
  }

  private async prepare(id: FeedId, feed: FeedConfig, page: Page): Promise<Commit & { hasNews: boolean }> {
    const { store, clock, log, counters } = this.context;
    const before = { ...store.state(id), type: feed.block.type.type, cursor: page.cursor };
    if (before.backfill && feed.block.type.consumes) before.backfill = { ...before.backfill, forced: true };
    if (!page.items) return { state: before, hasNews: false };
    const rules = rulesOf(feed.block);
    if (before.hasFiled && before.rules !== rules.version) await refile(store, id, rules);
    const memory = { listing: () => store.listing(id), recall: (handles: string[]) => store.recall(id, handles) };
    const { outgoing, ...taken } = await takeIn(page.items, page, feed, before, {
      memory,
      now: clock.now(),
      log,
      counters,
    });
    return { ...taken, ...this.sortBySink(feed, outgoing) };
  }

  private sortBySink(feed: FeedConfig, outgoing: Outgoing[]): Pick<Commit, "events" | "rejections"> {
    const { sinkIds, counters, log } = this.context;
    const events = new Map<SinkId, NewEvent[]>();
    const rejections: Rejection[] = [];
    for (const { sink, event, rejected } of outgoing) {
      const sinkId = sinkIds.get(sink) as SinkId;
      if (rejected === undefined) append(events, sinkId, event);
      else {
        rejections.push({ sink: sinkId, reason: rejected, event });
        counters.sink(sink.name).rejected++;
      }
    }
    const [first] = rejections;
    if (first)
      log.warn("events were rejected", { feed: feed.origin.name, count: rejections.length, reason: first.reason });
    return { events, rejections };
  }

  /** Adds the poll's outcome to its last commit: the schedule, the error, and a health event if one is due. */
  private conclude(
    id: FeedId,
    feed: FeedConfig,
    commit: Commit,
    outcome: { startedAt: number; error: string | undefined; quietFor: number; last: Page | undefined },
  ): void {
    const { startedAt, error, quietFor, last } = outcome;
    const { state } = commit;
    const { name, url } = feed.origin;
    const now = this.context.clock.now();
    const [failedBefore, errorBefore] = [state.failures, state.error];
    state.address = fingerprint(url);
    state.lastPoll = startedAt;
    state.polls++;
    state.failures = error ? failedBefore + 1 : 0;
    state.error = error;
    state.freshFor = last?.freshFor || undefined;
    state.quietUntil = quietFor > 0 ? now + Math.min(quietFor, LONGEST_QUIET) : undefined;
    state.nextPoll = nextPoll(name, feed.block.settings.interval, state);
    if (error) {
      const hasRead = state.hasFiled || (commit.listing?.length ?? 0) > 0;
      if (state.backfill && hasRead) state.backfill = { ...state.backfill, interrupted: true };
    } else {
      state.lastSuccess = now;
      state.backfill = undefined;
      state.sweptAt ??= now;
      if (last?.exhaustive) state.readAt = now;
    }

    this.logOutcome(id, name, state, failedBefore, errorBefore);
    const health =
      state.failures === FAILING_AFTER ? "failing" : !error && failedBefore >= FAILING_AFTER ? "recovered" : undefined;
    if (!health) return;
    const event = healthEvent(health, now, { feed: { name, url, title: state.title }, error });
    commit.events ??= new Map();
    for (const [sink, sinkId] of this.context.sinkIds)
      if (sink.settings.health_events) append(commit.events, sinkId, event);
  }

  private logOutcome(
    id: FeedId,
    feed: string,
    state: FeedState,
    failedBefore: number,
    errorBefore: string | undefined,
  ) {
    const { log } = this.context;
    const { error, failures } = state;
    if (!error) {
      this.complained.delete(id);
      if (failedBefore > 0) log.info("feed works again", { feed, failures: failedBefore });
      else log.debug("polled", { feed, entries: state.entries });
    } else if (!this.complained.has(id) || error !== errorBefore || failures === FAILING_AFTER || failures % 12 === 0) {
      this.complained.add(id);
      log.warn("poll failed", { feed, error, failures });
    }
  }

  /** Runs only after a full read, so that time in which the feed failed or answered 304 forgets nothing that it lists. */
  private async forgetOldMarks(id: FeedId, { block }: FeedConfig, previousRead: number | undefined): Promise<void> {
    const { store, clock } = this.context;
    const { retention } = block.settings;
    const { hasFiled, sweptAt } = store.state(id);
    const now = clock.now();
    if (!hasFiled || now - (sweptAt ?? 0) < retention / 10) return;
    // A record's age may lag by a tenth, and one that this poll lacks was still there at the last.
    const cutoff = block.type.memory === "listing" ? now - retention : (previousRead ?? 0) - retention * 1.1;
    await sweep(store, id, cutoff);
    await store.commit(id, { state: { ...store.state(id), sweptAt: now } });
  }
}
