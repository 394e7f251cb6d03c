import type { BatchLimits, NewEvent, Origin } from "../base/event.ts";
import { decodeChunk, encodeChunks, isIntact, type StoredEvent } from "./chunks.ts";
import type { Database } from "./database.ts";
import { type Address, type Change, damaged, type FeedId, type SinkId } from "./tables.ts";

/** The events of one feed for one sink. Its chunks are numbered from `head` to just before `tail`. */
export interface Lane {
  head: number;
  tail: number;
  /** Events at the start of the head chunk that are settled. */
  skip: number;
  events: number;
  bytes: number;
  /** When the first event was observed, or just before. */
  oldest: number;
  rejected: number;
}

/** One sink's lanes. Only their counts are in memory. Methods return the changes that make theirs durable. */
export class Queue {
  events = 0;
  bytes = 0;
  rejected = 0;
  readonly lanes = new Map<FeedId, Lane>();
  /** Chunks at the end of a lane whose write has not returned. */
  private readonly unwritten = new Map<FeedId, number>();

  constructor(
    readonly sink: SinkId,
    private readonly database: Database,
  ) {}

  /** Takes a lane into memory, or with `undefined` lets it go. */
  track(feed: FeedId, lane: Lane | undefined): void {
    const before = this.lanes.get(feed);
    this.events += (lane?.events ?? 0) - (before?.events ?? 0);
    this.bytes += (lane?.bytes ?? 0) - (before?.bytes ?? 0);
    this.rejected += (lane?.rejected ?? 0) - (before?.rejected ?? 0);
    if (lane) this.lanes.set(feed, lane);
    else this.lanes.delete(feed);
  }

  oldest(): number | undefined {
    let oldest = Infinity;
    for (const lane of this.lanes.values()) if (lane.events > 0) oldest = Math.min(oldest, lane.oldest);
    return oldest === Infinity ? undefined : oldest;
  }

  /** Whether `peek` would find anything. */
  isReady(feed: FeedId): boolean {
    const lane = this.lanes.get(feed);
    return lane !== undefined && lane.head < this.writtenTail(feed, lane);
  }

  /** Call the returned function once the changes are written. */
  push(feed: FeedId, events: NewEvent[], changes: Change[]): () => void {
    const lane = this.copyOf(feed);
    const chunks = encodeChunks(events);
    if (lane.events === 0) lane.oldest = events[0]?.observed ?? 0;
    lane.events += events.length;
    for (const { value, bytes } of chunks) {
      changes.push({ table: "chunk", feed, key: this.chunkKey(lane.tail++), value });
      lane.bytes += bytes;
    }
    changes.push(this.save(feed, lane));
    this.countUnwritten(feed, chunks.length);
    return () => this.countUnwritten(feed, -chunks.length);
  }

  /** The first events of these lanes, lane by lane. */
  async peek(feeds: FeedId[], limits: BatchLimits, originOf: (feed: FeedId) => Origin): Promise<StoredEvent[]> {
    const wanted = this.chunksFor(feeds, limits);
    const chunks = await this.database.get(wanted);
    const batch: StoredEvent[] = [];
    let bytes = 0;
    for (const [index, { feed, skip }] of wanted.entries()) {
      const chunk = chunks[index];
      if (!chunk || !isIntact(chunk)) throw this.unreadable(originOf(feed));
      const events = decodeChunk(chunk, feed, originOf(feed));
      const lane = batch.at(-1)?.feed === feed ? undefined : this.lanes.get(feed);
      if (lane) lane.oldest = events[skip]?.observed ?? lane.oldest;
      for (const event of skip > 0 ? events.slice(skip) : events) {
        bytes += event.storedBytes;
        if (batch.length > 0 && (bytes > limits.bytes || batch.length >= limits.events)) return batch;
        batch.push(event);
      }
    }
    return batch;
  }

  /** Removes the first events that `peek` gave for one feed. */
  shift(feed: FeedId, events: StoredEvent[], changes: Change[]): void {
    const lane = this.copyOf(feed);
    for (const event of events) {
      lane.events--;
      lane.bytes -= event.storedBytes;
      lane.oldest = event.observed;
      lane.skip = event.endsChunk ? 0 : lane.skip + 1;
      if (event.endsChunk) changes.push({ table: "chunk", feed, key: this.chunkKey(lane.head++), value: undefined });
    }
    changes.push(this.save(feed, lane));
  }

  countRejected(feed: FeedId, difference: number): Change {
    const lane = this.copyOf(feed);
    lane.rejected += difference;
    return this.save(feed, lane);
  }

  /** About enough chunks to fill a batch, going by each lane's average. */
  private chunksFor(feeds: FeedId[], limits: BatchLimits): (Address & { skip: number })[] {
    const wanted: (Address & { skip: number })[] = [];
    let [events, bytes] = [0, 0];
    for (const feed of feeds) {
      const lane = this.lanes.get(feed);
      if (!lane) continue;
      const [chunks, end] = [lane.tail - lane.head, this.writtenTail(feed, lane)];
      for (let number = lane.head; number < end && events < limits.events && bytes < limits.bytes; number++) {
        wanted.push({ table: "chunk", feed, key: this.chunkKey(number), skip: number === lane.head ? lane.skip : 0 });
        events += lane.events / chunks;
        bytes += lane.bytes / chunks;
      }
    }
    return wanted;
  }

  private unreadable({ name }: Origin): Error {
    return damaged(this.database.tables.location, `queued events of the feed ${name} are missing or unreadable`);
  }

  private chunkKey(number: number): string {
    return `${this.sink}/${number.toString(36).padStart(8, "0")}`;
  }

  private writtenTail(feed: FeedId, lane: Lane): number {
    return lane.tail - (this.unwritten.get(feed) ?? 0);
  }

  private countUnwritten(feed: FeedId, difference: number): void {
    const count = (this.unwritten.get(feed) ?? 0) + difference;
    if (count > 0) this.unwritten.set(feed, count);
    else this.unwritten.delete(feed);
  }

  private copyOf(feed: FeedId): Lane {
    const lane = this.lanes.get(feed);
    return lane ? { ...lane } : { head: 0, tail: 0, skip: 0, events: 0, bytes: 0, oldest: 0, rejected: 0 };
  }

  private save(feed: FeedId, lane: Lane): Change {
    const isEmpty = lane.events === 0 && lane.rejected === 0;
    this.track(feed, isEmpty ? undefined : lane);
    return { table: "lane", feed, key: String(this.sink), value: isEmpty ? undefined : JSON.stringify(lane) };
  }
}
