// Writes events to a topic, and turns each partition's answer into verdicts.
import { type MessageRecord, murmur2 } from "@platformatic/kafka";
import { SECOND } from "../../base/clock.ts";
import { explain } from "../../base/errors.ts";
import type { QueuedEvent, Verdict } from "../../base/event.ts";
import { KafkaError, refusal } from "../../kafka/errors.ts";
import { type KafkaSettings, topicUrl } from "../../kafka/keys.ts";
import { produce } from "../../kafka/requests.ts";
import { Topic } from "../../kafka/topic.ts";
import type { Hold, Outcome, Sink, SinkContext } from "../sink.ts";

const TIMEOUT = 30 * SECOND;
/** Shorter, so that a broker that waits for replicas says so before the connection is given up. */
const REPLICA_TIMEOUT = 25 * SECOND;
const LAYOUT_AGE = 10 * SECOND;
const UNKNOWN_SERVER_ERROR = -1;
const EVENT_ID = Buffer.from("event_id");
const DELIVERED: Verdict = { is: "delivered" };
/** One message may cause these, though the broker refuses all that came with it. */
const ABOUT_A_MESSAGE = ["MESSAGE_TOO_LARGE", "RECORD_LIST_TOO_LARGE", "INVALID_RECORD"];

/** A throw rejects the event. */
export type Encode = (event: QueuedEvent) => Promise<{ key: Buffer; value: Buffer | null }>;

interface Outgoing extends MessageRecord {
  id: string;
  partition: number;
}

/** As Java's clients choose it. */
const partitionOf = (key: Buffer, partitions: number) => (murmur2(key) & 0x7fffffff) % partitions;

function holdFor(error: unknown): Hold {
  const reason = explain(error);
  if (!(error instanceof KafkaError)) return { is: "retry", reason };
  return { is: ABOUT_A_MESSAGE.includes(error.code ?? "") ? "split" : error.lasting ? "pause" : "retry", reason };
}

/**
 * By sink, then by event id. Verdicts go out in order, so those behind a partition that failed wait here until their
 * events come again, and these are not written twice. A reload makes a new `Producer`, so they are kept outside it.
 */
const decidedBySink = new Map<string, Map<string, Verdict>>();

export class Producer implements Sink {
  /** Under the 1 MB that brokers take for one partition, unless they are told otherwise. */
  readonly limits = { events: 4000, bytes: 900_000 };
  /** Batches would share connections, where one's failure leaves the outcome of the others unknown. */
  readonly concurrency = 1;
  private readonly topic: Topic;
  private layout: { leaders: (string | undefined)[]; at: number } | undefined;
  private lastWorked = false;
  private readonly decided: Map<string, Verdict>;

  constructor(
    settings: KafkaSettings,
    private readonly context: SinkContext,
    private readonly encode: Encode,
  ) {
    this.topic = new Topic(settings, context, TIMEOUT);
    this.decided = decidedBySink.getOrInsertComputed(`${context.name} ${topicUrl(settings)}`, () => new Map());
  }

  async send(events: QueuedEvent[], signal: AbortSignal): Promise<Outcome> {
    const holds = new Map<string, Hold>();
    let waitMs = 0;
    try {
      // After a failure, or a restart, the first event may be one whose partition still fails. It then goes alone.
      for (const part of this.lastWorked ? [events] : [events.slice(0, 1), events]) {
        const requests = await this.requestsFor(part, holds, signal);
        const waits = await Promise.all([...requests].map(([leader, sent]) => this.write(leader, sent, holds, signal)));
        waitMs = Math.max(waitMs, ...waits);
        if (holds.size > 0) break;
      }
    } catch (error) {
      const hold = holdFor(error);
      for (const { id } of events) holds.set(id, hold);
    }
    this.lastWorked = holds.size === 0;
    if (!this.lastWorked) this.layout = undefined;

    const verdicts: Verdict[] = [];
    for (const { id } of events) {
      const verdict = this.decided.get(id);
      if (!verdict) return { verdicts, hold: holds.get(id), waitMs };
      verdicts.push(verdict);
      this.decided.delete(id);
    }
    return { verdicts, waitMs };
  }

  async check(signal: AbortSignal): Promise<void> {
    for (const [partition, leader] of (await this.leaders(signal)).entries())
      await this.reach(partition, leader, signal);
  }

  async close(): Promise<void> {
    this.topic.connections.close();
  }

  private async leaders(signal: AbortSignal): Promise<(string | undefined)[]> {
    const now = this.context.clock.now();
    if (!this.layout || Math.abs(now - this.layout.at) > LAYOUT_AGE)
      this.layout = { leaders: (await this.topic.layout(signal)).leaders, at: now };
    return this.layout.leaders;
  }

  private async reach(partition: number, leader: string | undefined, signal: AbortSignal): Promise<string> {
    if (!leader) throw this.topic.leaderless(partition);
    return this.topic.connections.ask(leader, signal, async () => leader);
  }

  /**
   * The messages for each leader. They end before the first whose leader cannot be reached: what is written behind
   * that one would be written again after a restart.
   */
  private async requestsFor(events: QueuedEvent[], holds: Map<string, Hold>, signal: AbortSignal) {
    const leaders = await this.leaders(signal);
    const reached: string[] = [];
    const requests = new Map<string, Outgoing[]>();
    for (const event of events) {
      const message = this.decided.has(event.id) ? undefined : await this.messageOf(event, leaders.length);
      if (!message) continue;
      const { partition } = message;
      try {
        reached[partition] ??= await this.reach(partition, leaders[partition], signal);
      } catch (error) {
        holds.set(event.id, holdFor(error));
        break;
      }
      requests.getOrInsertComputed(reached[partition], () => []).push(message);
    }
    return requests;
  }

  private async messageOf(event: QueuedEvent, partitions: number): Promise<Outgoing | undefined> {
    const { id } = event;
    try {
      const { key, value } = await this.encode(event);
      const headers = new Map([[EVENT_ID, Buffer.from(id)]]);
      // The library writes null as a tombstone, though its types do not say so.
      return {
        id,
        topic: this.topic.name,
        partition: partitionOf(key, partitions),
        key,
        value: value as Buffer,
        headers,
      };
    } catch (error) {
      this.decided.set(id, { is: "rejected", reason: explain(error) });
      return undefined;
    }
  }

  /** Gives each message a verdict or a hold. Resolves to how long the broker's quota asks to wait. */
  private async write(leader: string, sent: Outgoing[], holds: Map<string, Hold>, signal: AbortSignal) {
    const { topic } = this;
    try {
      const reply = await topic.connections.ask(leader, signal, (connection) =>
        produce(connection, sent, REPLICA_TIMEOUT),
      );
      const codes = new Map(reply.responses[0]?.partitionResponses.map(({ index, errorCode }) => [index, errorCode]));
      for (const [partition, messages] of Map.groupBy(sent, (message) => message.partition)) {
        const code = codes.get(partition) ?? UNKNOWN_SERVER_ERROR;
        const hold = code === 0 ? undefined : holdFor(refusal(topic.describe(partition), code));
        for (const { id } of messages) {
          if (!hold) this.decided.set(id, DELIVERED);
          else if (hold.is === "split" && messages.length === 1)
            this.decided.set(id, { is: "rejected", reason: hold.reason });
          else holds.set(id, hold);
        }
      }
      return reply.throttleTimeMs;
    } catch (error) {
      const hold = holdFor(error);
      for (const { id } of sent) holds.set(id, hold);
      return 0;
    }
  }
}
