// The rejected list: events that a sink refused, that an expression failed on, or whose sink is gone.
import { append } from "../base/collections.ts";
import type { NewEvent, Verdict } from "../base/event.ts";
import type { Store, StoredRejection } from "./store.ts";
import type { Change, FeedId, SinkId } from "./tables.ts";

export interface ListedRejection extends StoredRejection {
  feed: FeedId;
  key: string;
}

/** Feed by feed, each oldest first, a few at a time. */
export async function* listRejected(store: Store): AsyncGenerator<ListedRejection[]> {
  for await (const rows of store.database.scan("rejected")) {
    yield rows.map(({ feed, key, value }) => ({ ...store.database.parse<StoredRejection>(value), feed, key }));
  }
}

/** What becomes of a rejected event: the sink to queue it for, or neither. */
export type Fate = SinkId | "drop" | "keep";

/** Returns how many events left the list. Two calls must not overlap. */
export async function clearRejected(store: Store, fateOf: (rejection: ListedRejection) => Fate): Promise<number> {
  // Keys rise with time, so this leaves out what is queued here and then rejected again.
  const startedAt = Bun.randomUUIDv7("hex");
  let cleared = 0;
  for await (const page of listRejected(store)) {
    // A key from the future is an old one, made under a clock that was ahead.
    const now = Bun.randomUUIDv7("hex");
    const writes = [...Map.groupBy(page, ({ feed }) => feed)].map(([feed, rejections]) => {
      const changes: Change[] = [];
      const events = new Map<SinkId, NewEvent[]>();
      for (const rejection of rejections) {
        const isOld = rejection.key < startedAt || rejection.key > now;
        const fate = isOld && store.holds(feed) ? fateOf(rejection) : "keep";
        if (fate === "keep") continue;
        changes.push({ table: "rejected", feed, key: rejection.key, value: undefined });
        changes.push(store.queue(rejection.sink).countRejected(feed, -1));
        if (fate !== "drop") append(events, fate, rejection.event);
        cleared++;
      }
      return changes.length > 0 ? store.enqueue(feed, events, changes) : undefined;
    });
    await Promise.all(writes);
  }
  return cleared;
}

/** Moves what waits for a sink that has left the config to the rejected list. Returns how many events that was. */
export async function rejectQueue(store: Store, sink: SinkId, name: string): Promise<number> {
  const verdict: Verdict = { is: "rejected", reason: `the sink ${name} has left the config` };
  const queue = store.queue(sink);
  let moved = 0;
  for (;;) {
    const feeds = queue.lanes.keys().filter((feed) => queue.isReady(feed));
    const batch = await store.peek(sink, feeds.take(1000).toArray(), { events: 1000, bytes: 1_000_000 });
    if (batch.length === 0) return moved;
    await store.settle(sink, batch, new Array(batch.length).fill(verdict));
    moved += batch.length;
  }
}
