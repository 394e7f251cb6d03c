import type { BatchLimits, NewEvent, Origin, Verdict } from "../base/event.ts";
import { Garbage } from "../base/garbage.ts";
import { redact } from "../telemetry/secrets.ts";
import type { StoredEvent } from "./chunks.ts";
import { Database, type DatabaseOptions } from "./database.ts";
import { packFolder, packMark, type StoredFolder, type StoredMark, unpackFolder, unpackMark } from "./marks.ts";
import { type Lane, Queue } from "./queue.ts";
import { Registry, type SinkRef } from "./registry.ts";
import { type FeedState, type Folder, freshState, type Mark } from "./state.ts";
import { type Change, type FeedId, SHARED, type SinkId, type Tables } from "./tables.ts";

export interface Rejection {
  sink: SinkId;
  reason: string;
  event: NewEvent;
}

export interface StoredRejection extends Rejection {
  at: number;
}

/** The ids of a config's feeds and sinks, in its order. */
export interface Claimed {
  feedIds: FeedId[];
  sinkIds: SinkId[];
}

/** What one page changes. */
export interface Commit {
  state: FeedState;
  listing?: Mark[] | undefined;
  /** By handle. Undefined removes one. */
  folders?: Map<string, Folder | undefined> | undefined;
  events?: Map<SinkId, NewEvent[]> | undefined;
  rejections?: Rejection[] | undefined;
}

/** A smaller backlog is not worth the work of giving its room back at once. */
const SHRINK_AFTER = 8_000_000;

/** All that feedpipe remembers. Every method that changes it is atomic, and durable when it resolves. */
export class Store {
  readonly feeds: Registry<Origin>;
  readonly sinks: Registry<SinkRef>;
  /** Why each sink does not work, as last noted. */
  readonly sinkErrors = new Map<SinkId, string>();
  /** Told when a lane has more to send. */
  onQueued: (sink: SinkId, feed: FeedId) => void = () => {};
  /** Feeds on their way to another node. Nothing new is started for them. */
  readonly withheld = new Set<FeedId>();
  private readonly states = new Map<FeedId, FeedState>();
  private readonly queues = new Map<SinkId, Queue>();
  private readonly largestBacklog = new Map<SinkId, number>();
  private readonly garbage = new Garbage();
  private shrinking: Promise<void> | undefined;

  private constructor(
    readonly database: Database,
    private readonly options: DatabaseOptions,
  ) {
    this.feeds = new Registry("feed", database);
    this.sinks = new Registry("sink", database);
  }

  static async open(tables: Tables, options: DatabaseOptions): Promise<Store> {
    const store = new Store(new Database(tables, options), options);
    await store.database.open();
    await store.loadNames();
    return store;
  }

  private async loadNames(): Promise<void> {
    await Promise.all([this.feeds.load(), this.sinks.load()]);
    for await (const rows of this.database.scan("trouble", SHARED)) {
      for (const { key, value } of rows) this.sinkErrors.set(Number(key), value);
    }
  }

  /** For a state that is not shared: gives the config's feeds and sinks their ids, retires the others, and loads all. */
  async claim(feeds: Origin[], sinks: SinkRef[]): Promise<Claimed> {
    const [ofFeeds, ofSinks] = [this.feeds.claim(feeds), this.sinks.claim(sinks)];
    const retired = [this.feeds.retireAllBut(new Set(ofFeeds.ids)), this.sinks.retireAllBut(new Set(ofSinks.ids))];
    const changes = [ofFeeds.changes, ofSinks.changes, ...retired].flat();
    if (changes.length > 0) await this.database.write(changes);
    await this.loadAll();
    return { feedIds: ofFeeds.ids, sinkIds: ofSinks.ids };
  }

  /** Reads these feeds' states and lanes into memory, which everything below relies on. */
  async load(feeds: FeedId[]): Promise<void> {
    const loading = new Set(feeds.filter((feed) => !this.holds(feed)));
    if (loading.size === 0) return;
    for await (const { feed, sink, lane } of this.storedLanes())
      if (loading.has(feed)) this.queue(sink).track(feed, lane);
    for await (const rows of this.database.scan("state")) {
      for (const { feed, value } of rows) if (loading.delete(feed)) this.states.set(feed, this.database.parse(value));
    }
    for (const feed of loading) this.states.set(feed, freshState());
  }

  loadAll(): Promise<void> {
    return this.load([...this.feeds.byId.keys()]);
  }

  /** Call it only when nothing is being written for these feeds. */
  unload(feeds: FeedId[]): void {
    for (const feed of feeds) {
      this.states.delete(feed);
      this.withheld.delete(feed);
      for (const queue of this.queues.values()) queue.track(feed, undefined);
    }
  }

  holds(feed: FeedId): boolean {
    return this.states.has(feed);
  }

  /** Whether this process may start a poll or a batch of this feed. */
  serves(feed: FeedId): boolean {
    return this.holds(feed) && !this.withheld.has(feed);
  }

  /** The feeds that have rejected events, whoever holds them. */
  async feedsWithRejections(): Promise<FeedId[]> {
    const feeds = new Set<FeedId>();
    for await (const { feed, lane } of this.storedLanes()) if (lane.rejected > 0) feeds.add(feed);
    return [...feeds];
  }

  state(feed: FeedId): FeedState {
    return this.states.get(feed) ?? freshState();
  }

  readonly originOf = (feed: FeedId): Origin =>
    this.feeds.byId.get(feed)?.ref ?? { name: `#${feed}`, url: "", host: "" };

  queue(sink: SinkId): Queue {
    return this.queues.getOrInsertComputed(sink, () => new Queue(sink, this.database));
  }

  /** The marks of the entries that the feed listed when it was last read. */
  async listing(feed: FeedId): Promise<Mark[]> {
    const [stored = []] = await this.database.getJson<StoredMark[]>([{ table: "listing", feed, key: "" }]);
    return stored.map(unpackMark);
  }

  async recall(feed: FeedId, handles: string[]): Promise<(Folder | undefined)[]> {
    const stored = await this.database.getJson<StoredFolder>(handles.map((key) => ({ table: "marks", feed, key })));
    return stored.map((folder) => folder && unpackFolder(folder));
  }

  /** All of a feed's folders, a few at a time. */
  async *folders(feed: FeedId): AsyncGenerator<Map<string, Folder>> {
    for await (const rows of this.database.scan("marks", feed)) {
      yield new Map(rows.map(({ key, value }) => [key, unpackFolder(this.database.parse(value))]));
    }
  }

  commit(feed: FeedId, commit: Commit): Promise<void> {
    const { state, listing, folders, events, rejections } = commit;
    const changes = [this.setState(feed, state)];
    if (listing) this.garbage.afterDocument();
    if (listing) changes.push({ table: "listing", feed, key: "", value: JSON.stringify(listing.map(packMark)) });
    for (const [key, folder] of folders ?? []) {
      changes.push({ table: "marks", feed, key, value: folder && JSON.stringify(packFolder(folder)) });
    }
    for (const rejection of rejections ?? []) this.reject(feed, rejection, changes);
    return events ? this.enqueue(feed, events, changes) : this.database.write(changes);
  }

  /** For a poll that found nothing. This alone is not durable at once: a crash would only bring the next poll forward. */
  noteState(feed: FeedId, state: FeedState): void {
    this.database.writeSoon(this.setState(feed, state));
  }

  /** Writes the events together with the given changes. */
  async enqueue(feed: FeedId, events: Map<SinkId, NewEvent[]>, changes: Change[]): Promise<void> {
    const pushed = [...events].map(([sink, list]) => ({ sink, done: this.queue(sink).push(feed, list, changes) }));
    await this.database.write(changes);
    for (const { sink, done } of pushed) {
      done();
      this.onQueued(sink, feed);
    }
  }

  /** The oldest events of these lanes. A lane must not be peeked again before its batch is settled. */
  peek(sink: SinkId, feeds: FeedId[], limits: BatchLimits): Promise<StoredEvent[]> {
    return this.queue(sink).peek(feeds, limits, this.originOf);
  }

  /** Takes the first events of a peeked batch out of the queue, one for each verdict. */
  async settle(sink: SinkId, batch: StoredEvent[], verdicts: Verdict[]): Promise<void> {
    const queue = this.queue(sink);
    const largest = Math.max(queue.bytes, this.largestBacklog.get(sink) ?? 0);
    const changes: Change[] = [];
    const settled = batch.slice(0, verdicts.length);
    const before = queue.bytes;
    for (const [feed, events] of Map.groupBy(settled, (event) => event.feed)) queue.shift(feed, events, changes);
    if (queue.bytes >= SHRINK_AFTER) this.garbage.afterBacklog(before - queue.bytes);
    settled.forEach(({ feed, id, kind, observed, dated, body }, index) => {
      const verdict = verdicts[index];
      if (verdict?.is !== "rejected") return;
      const event = { id, kind, observed, dated, json: body.toString() };
      this.reject(feed, { sink, reason: verdict.reason, event }, changes);
    });
    const drained = largest >= SHRINK_AFTER && queue.bytes <= largest / 100;
    this.largestBacklog.set(sink, drained ? 0 : largest);
    await this.database.write(changes);
    // If this fails, the next write will too, and say why.
    if (drained) this.shrinking = this.database.tables.shrink().catch(() => {});
  }

  noteSinkError(sink: SinkId, error: string | undefined): Promise<void> {
    if (this.sinkErrors.get(sink) === error) return Promise.resolve();
    if (error === undefined) this.sinkErrors.delete(sink);
    else this.sinkErrors.set(sink, error);
    return this.database.write([{ table: "trouble", feed: SHARED, key: String(sink), value: error }]);
  }

  /** The one change that takes several writes, since marks may be millions. After a crash, run it again. */
  async forget(feed: FeedId): Promise<void> {
    for await (const rows of this.database.scan("marks", feed)) {
      await this.database.write(rows.map((row) => ({ ...row, value: undefined })));
    }
    const { polls, entries, failures, error, lastSuccess, quietUntil, address } = this.state(feed);
    const kept = { polls, entries, failures, error, lastSuccess, quietUntil, address };
    await this.commit(feed, { state: { ...kept, backfill: { sent: 0, forced: true } }, listing: [] });
  }

  async close(): Promise<void> {
    await this.shrinking;
    await this.database.close();
  }

  async *storedLanes(): AsyncGenerator<{ feed: FeedId; sink: SinkId; lane: Lane }> {
    for await (const rows of this.database.scan("lane")) {
      yield* rows.map(({ feed, key, value }) => ({ feed, sink: Number(key), lane: this.database.parse<Lane>(value) }));
    }
  }

  private setState(feed: FeedId, state: FeedState): Change {
    this.states.set(feed, state);
    return { table: "state", feed, key: "", value: JSON.stringify(state) };
  }

  private reject(feed: FeedId, { sink, reason, event }: Rejection, changes: Change[]): void {
    const stored: StoredRejection = { sink, reason: redact(reason), at: this.options.clock.now(), event };
    changes.push({ table: "rejected", feed, key: Bun.randomUUIDv7("hex"), value: JSON.stringify(stored) });
    changes.push(this.queue(sink).countRejected(feed, 1));
  }
}
