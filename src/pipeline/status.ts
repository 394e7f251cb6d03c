import { version } from "../../package.json";
import { isoTime } from "../base/clock.ts";
import type { JsonObject } from "../base/json.ts";
import type { Store } from "../store/store.ts";
import type { FeedId } from "../store/tables.ts";
import type { Counters } from "../telemetry/counters.ts";

const timeOrNull = (ms: number | undefined) => isoTime(ms) ?? null;

export function sinkStatus(store: Store) {
  return [...store.sinks.byId.values()].flatMap(({ id, ref, retired }) => {
    const queue = store.queue(id);
    if (retired && queue.events + queue.rejected === 0) return [];
    return {
      name: ref.name,
      queued: queue.events,
      queued_bytes: queue.bytes,
      oldest: timeOrNull(queue.oldest()),
      rejected: queue.rejected,
      error: retired ? "it has left the config" : (store.sinkErrors.get(id) ?? null),
    };
  });
}

const activeFeeds = (store: Store) =>
  store.feeds.byId.values().filter(({ id, retired }) => !retired && store.holds(id));

export const feedStates = (store: Store) =>
  activeFeeds(store).map(({ id, ref }) => ({ name: ref.name, state: store.state(id) }));

/** `nodes` are those that share the state, if it is shared. */
export function status(store: Store, nodes?: { name: string; feeds: FeedId[] }[]) {
  const owners = new Map(nodes?.flatMap(({ name, feeds }) => feeds.map((feed) => [feed, name])));
  const queues = [...store.sinks.byId.keys()].map((sink) => store.queue(sink));
  const feeds = activeFeeds(store).map(({ id, ref }) => {
    const state = store.state(id);
    const total = (field: "events" | "rejected") =>
      queues.reduce((sum, queue) => sum + (queue.lanes.get(id)?.[field] ?? 0), 0);
    return {
      name: ref.name,
      url: ref.url,
      owner: nodes && (owners.get(id) ?? null),
      last_success: timeOrNull(state.lastSuccess),
      next_poll: timeOrNull(state.nextPoll),
      polls: state.polls,
      entries: state.entries,
      queued: total("events"),
      rejected: total("rejected"),
      failures: state.failures,
      error: state.error ?? null,
    };
  });
  return {
    feeds: [...feeds],
    sinks: sinkStatus(store),
    nodes: nodes?.map(({ name, feeds }) => ({ name, feeds: feeds.length })),
    error: store.database.trouble ?? null,
  };
}

export type Status = ReturnType<typeof status>;

/** The body of an `alive` event. Its totals count from the start of the process. */
export function aliveCounts(store: Store, counters: Counters, node: string | undefined): JsonObject {
  const failures = [...feedStates(store).map(({ state }) => state.failures)];
  const sinks = sinkStatus(store);
  return {
    version,
    node,
    feeds: failures.length,
    failing_feeds: failures.filter(Boolean).length,
    polls: counters.polls.read + counters.polls.unchanged + counters.polls.failed,
    delivered: counters.total("delivered"),
    queued: sinks.reduce((sum, sink) => sum + sink.queued, 0),
    rejected: sinks.reduce((sum, sink) => sum + sink.rejected, 0),
    error: store.database.trouble,
    sinks: sinks.map(({ name, queued, error }) => ({ name, queued, error: error ?? undefined })),
  };
}
