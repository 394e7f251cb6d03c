// One pass over a topic, from given offsets to the ends that it had when the pass began.
import { sleep } from "../../base/clock.ts";
import type { KafkaContext } from "../../kafka/connections.ts";
import { KafkaError, refusal } from "../../kafka/errors.ts";
import { type Edge, type Fetched, fetchBatches, listOffsets } from "../../kafka/requests.ts";
import type { Layout, Topic } from "../../kafka/topic.ts";
import { type Message, readBatches } from "./batches.ts";

/** By partition: the next offset to read. */
export type Offsets = Record<number, number>;

/** A partition that fails is left out of the rest of the pass, so that it holds up no other. */
export class Pass {
  /** Why partitions were left out. */
  readonly failures: KafkaError[] = [];
  private readonly leaders = new Map<number, string>();

  constructor(
    private readonly topic: Topic,
    layout: Layout,
    private readonly context: KafkaContext & { name: string },
    private readonly signal: AbortSignal,
  ) {
    for (const [partition, leader] of layout.leaders.entries()) {
      if (leader) this.leaders.set(partition, leader);
      else this.failures.push(topic.leaderless(partition));
    }
  }

  async edges(edge: Edge, wanted: Iterable<number> = this.leaders.keys()): Promise<Offsets> {
    const { topic, signal } = this;
    const offsets: Offsets = {};
    const askLeader = async ([leader, partitions]: [string, number[]]) => {
      const reply = await topic.connections
        .ask(leader, signal, (connection) => listOffsets(connection, topic.name, partitions, edge))
        .catch((error) => this.leaveOut(partitions, error));
      for (const { partitionIndex: partition, errorCode, offset } of reply?.topics[0]?.partitions ?? []) {
        if (errorCode) this.leaveOut([partition], refusal(topic.describe(partition), errorCode));
        else offsets[partition] = Number(offset);
      }
    };
    await Promise.all([...this.byLeader(wanted)].map(askLeader));
    return offsets;
  }

  /** Gives the messages up to `ends`. Whenever it gives one, `offsets` lies just past it. */
  async *read(offsets: Offsets, ends: Offsets): AsyncGenerator<Iterable<Message>> {
    // An offset past the end is fetched too, since only the broker can say whether it is out of range.
    const unread = new Set(this.leaders.keys().filter((partition) => offsets[partition] !== ends[partition]));
    for (let turns = this.byLeader(unread); turns.size > 0; turns = this.byLeader(unread)) {
      for (const [leader, partitions] of turns) {
        const from = partitions.map((partition) => ({ partition, offset: offsets[partition] as number }));
        const reply = await this.fetch(leader, from);
        if (!reply) continue;
        for (const fetched of reply.partitions) {
          const { partition, errorCode } = fetched;
          if (errorCode) await this.recover(partition, refusal(this.topic.describe(partition), errorCode), offsets);
          else yield this.messagesIn(fetched, offsets, ends[partition] as number);
          if ((offsets[partition] as number) >= (ends[partition] as number)) unread.delete(partition);
        }
        if (reply.throttleTimeMs > 0) await sleep(this.context.clock, reply.throttleTimeMs, this.signal);
        else if (from.every(({ partition, offset }) => offsets[partition] === offset)) this.giveUp(from, unread);
      }
    }
  }

  private fetch(leader: string, from: { partition: number; offset: number }[]) {
    const { topic } = this;
    return topic.connections
      .ask(leader, this.signal, async (connection) => {
        const reply = await fetchBatches(connection, topic.name, from);
        if (reply.errorCode) throw refusal(`topic ${topic.name}`, reply.errorCode);
        return reply;
      })
      .catch((error) =>
        this.leaveOut(
          from.map(({ partition }) => partition),
          error,
        ),
      );
  }

  private *messagesIn(fetched: Fetched, offsets: Offsets, end: number): Generator<Message> {
    const { partition } = fetched;
    const from = offsets[partition] as number;
    if (from >= end) return;
    try {
      for (const { messages, next } of readBatches(fetched, from)) {
        for (const message of messages) {
          if (message.offset >= end) break;
          offsets[partition] = message.offset + 1;
          yield message;
        }
        offsets[partition] = Math.min(next, end);
        if (next >= end) return;
      }
    } catch (error) {
      this.leaveOut([partition], error);
    }
  }

  /** An offset that is out of range moves to the partition's first, which may repeat messages but skips none. */
  private async recover(partition: number, error: KafkaError, offsets: Offsets): Promise<void> {
    if (error.code !== "OFFSET_OUT_OF_RANGE") return this.leaveOut([partition], error);
    const offset = offsets[partition] as number;
    const { [partition]: first = offset } = await this.edges("first", [partition]);
    if (first === offset) return this.leaveOut([partition], error);
    const { log, name: feed } = this.context;
    if (first > offset)
      log.warn("messages expired before they were read", { feed, partition, offset, first, missed: first - offset });
    else log.warn("the offset lies past the partition's end, so it is read again", { feed, partition, offset, first });
    offsets[partition] = first;
  }

  /** Asking again at once would get the same empty answer, for ever. */
  private giveUp(from: { partition: number; offset: number }[], unread: Set<number>): void {
    for (const { partition, offset } of from.filter(({ partition }) => unread.has(partition))) {
      const reason = `${this.topic.describe(partition)}: the broker sent nothing for offset ${offset}`;
      this.leaveOut([partition], new KafkaError(reason));
    }
  }

  private leaveOut(partitions: number[], error: unknown): undefined {
    this.signal.throwIfAborted();
    if (!(error instanceof KafkaError)) throw error;
    for (const partition of partitions) this.leaders.delete(partition);
    this.failures.push(error);
  }

  private byLeader(partitions: Iterable<number>): Map<string, number[]> {
    const left = [...partitions].filter((partition) => this.leaders.has(partition));
    return Map.groupBy(left, (partition) => this.leaders.get(partition) as string);
  }
}
