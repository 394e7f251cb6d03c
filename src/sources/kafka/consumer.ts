// Reads a topic in pages. The offsets are the pages' cursor, so no consumer group is involved.

import type { KafkaSettings } from "../../kafka/keys.ts";
import { type Layout, Topic } from "../../kafka/topic.ts";
import type { Item } from "../entry.ts";
import type { FeedSettings, Page, Poll, Source, SourceContext } from "../source.ts";
import { itemOf } from "./message-item.ts";
import { type Offsets, Pass } from "./pass.ts";

const PAGE = { messages: 2000, bytes: 2_000_000 };

interface Cursor extends Pick<Layout, "clusterId" | "topicId"> {
  topic: string;
  offsets: Offsets;
}

const differ = (one: string | undefined, other: string | undefined) => Boolean(one && other && one !== other);

/** Where the newest `count` messages start, going by their times. */
async function startOfNewest(count: number, pass: Pass, ends: Offsets): Promise<Offsets> {
  if (count === 0) return { ...ends };
  const offsets = await pass.edges("first");
  for (const [partition, first] of Object.entries(offsets))
    offsets[+partition] = Math.max(first, (ends[+partition] as number) - count);
  let newest: { partition: number; offset: number; time: number }[] = [];
  // A partition is read from one offset on, so no message may rank before one that precedes it.
  const latestTimes: Record<number, number> = {};
  for await (const messages of pass.read(offsets, ends)) {
    for (const { partition, offset, time } of messages) {
      latestTimes[partition] = Math.max(time, latestTimes[partition] ?? time);
      newest.push({ partition, offset, time: latestTimes[partition] });
    }
    if (newest.length > 2 * count) newest = newest.sort((a, b) => a.time - b.time).slice(-count);
  }
  const starts = { ...ends };
  for (const { partition, offset } of newest.sort((a, b) => a.time - b.time).slice(-count))
    starts[partition] = Math.min(offset, starts[partition] as number);
  return starts;
}

export class Consumer implements Source {
  private readonly topic: Topic;

  constructor(
    private readonly settings: FeedSettings & KafkaSettings,
    private readonly context: SourceContext,
  ) {
    this.topic = new Topic(settings, context, settings.timeout);
  }

  async poll({ cursor, signal, backfill = Infinity, commit }: Poll): Promise<Page> {
    const { name: topic } = this.topic;
    const layout = await this.topic.layout(signal);
    const pass = new Pass(this.topic, layout, this.context, signal);
    const ends = await pass.edges("end");
    const stored = backfill === 0 ? undefined : this.offsetsIn(cursor as Cursor | undefined, layout);
    const offsets = await this.startOf(stored, backfill, pass, ends);
    const page = (items: Item[]): Page => ({
      items: items.length > 0 ? items : undefined,
      cursor: { topic, clusterId: layout.clusterId, topicId: layout.topicId, offsets: { ...offsets } } satisfies Cursor,
    });

    // The pipeline would skip what a page of the first poll holds beyond `backfill`.
    const pageLength = Math.min(PAGE.messages, backfill);
    let items: Item[] = [];
    let bytes = 0;
    for await (const messages of pass.read(offsets, ends)) {
      for (const message of messages) {
        items.push(itemOf(message, topic, this.settings.max_size));
        bytes += message.bytes;
        if (items.length < pageLength && bytes < PAGE.bytes) continue;
        await commit(page(items));
        [items, bytes] = [[], 0];
      }
    }
    return { ...page(items), brokenOff: pass.failures[0]?.message };
  }

  async close(): Promise<void> {
    this.topic.connections.close();
  }

  /** Offsets mean nothing in another topic, even one of the same name. */
  private offsetsIn(cursor: Cursor | undefined, { clusterId, topicId }: Layout): Offsets | undefined {
    if (!cursor) return undefined;
    const { name: topic } = this.topic;
    if (cursor.topic === topic && !differ(cursor.clusterId, clusterId) && !differ(cursor.topicId, topicId))
      return cursor.offsets;
    this.context.log.warn("the offsets are of another topic or cluster, so this one is read from its start", {
      feed: this.context.name,
      topic,
    });
    return undefined;
  }

  private async startOf(stored: Offsets | undefined, backfill: number, pass: Pass, ends: Offsets): Promise<Offsets> {
    if (stored) {
      const added = Object.keys(ends).filter((partition) => !(partition in stored));
      const firsts = await pass.edges("first", added.map(Number));
      for (const partition of Object.keys(firsts).map(Number))
        this.context.log.info("a new partition is read from its start", { feed: this.context.name, partition });
      return { ...stored, ...firsts };
    }
    if (backfill === Infinity) return pass.edges("first");
    const starts = await startOfNewest(backfill, pass, ends);
    // A partition that is left out now would count as new later, and be read from its start.
    if (pass.failures[0]) throw pass.failures[0];
    return starts;
  }
}
