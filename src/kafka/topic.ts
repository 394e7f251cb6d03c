// Finds a topic's partitions and their leaders.
import { apiVersionsV1, type Connection, metadataV2, metadataV4, metadataV12 } from "@platformatic/kafka";
import { Connections, type KafkaContext } from "./connections.ts";
import { KafkaError, refusal } from "./errors.ts";
import type { KafkaSettings } from "./keys.ts";

export interface Layout {
  clusterId: string | undefined;
  /** Tells a topic from an earlier one of the same name. Brokers before Kafka 3.1 give none. */
  topicId: string | undefined;
  /** By partition: its leader's `host:port`, if it has one. */
  leaders: (string | undefined)[];
}

/** Newest first. Version 12 gives the topic's id, and from 4 on, asking for a topic does not create it. */
const METADATA_APIS = [metadataV12.api, metadataV4.api, metadataV2.api];
const NO_ID = /^[0-]*$/;

const metadataApis = new WeakMap<Connection, (typeof METADATA_APIS)[number]>();

async function metadataApiOf(connection: Connection) {
  const known = metadataApis.get(connection);
  if (known) return known;
  const { apiKeys } = await apiVersionsV1.api.async(connection, "feedpipe", "");
  const api = METADATA_APIS.find(({ key, version }) =>
    apiKeys.some(
      ({ apiKey, minVersion, maxVersion }) => apiKey === key && minVersion <= version && version <= maxVersion,
    ),
  );
  if (!api) throw new KafkaError("the broker speaks no version of the protocol that feedpipe does", true);
  metadataApis.set(connection, api);
  return api;
}

export class Topic {
  readonly name: string;
  readonly connections: Connections;
  /** The configured brokers, and those that the cluster last named. */
  private brokers: string[];
  private lastAnswered: string | undefined;

  constructor(
    private readonly settings: KafkaSettings,
    context: KafkaContext,
    timeout: number,
  ) {
    this.name = settings.topic;
    this.connections = new Connections(settings, context, timeout);
    this.brokers = settings.brokers;
  }

  async layout(signal: AbortSignal): Promise<Layout> {
    const { brokers, clusterId, topics } = await this.metadata(signal);
    const addresses = new Map(
      brokers.map(({ nodeId, host, port }) => [nodeId, `${host.includes(":") ? `[${host}]` : host}:${port}`]),
    );
    this.brokers = [...new Set([...this.settings.brokers, ...addresses.values()])];
    const [topic] = topics;
    const error = topic?.errorCode ? refusal(`topic ${this.name}`, topic.errorCode) : undefined;
    if (error && error.code !== "UNKNOWN_TOPIC_OR_PARTITION") throw error;
    if (!topic?.partitions.length) throw new KafkaError(`topic ${this.name} does not exist`, true);
    const partitions = topic.partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
    return {
      clusterId: clusterId ?? undefined,
      topicId: NO_ID.test(topic.topicId) ? undefined : topic.topicId,
      leaders: partitions.map(({ leaderId }) => addresses.get(leaderId)),
    };
  }

  describe(partition: number): string {
    return `topic ${this.name}, partition ${partition}`;
  }

  leaderless(partition: number): KafkaError {
    return new KafkaError(`${this.describe(partition)} has no leader`);
  }

  /** Asks the broker that answered last. Failing that, asks all others at once, so that a dead one delays nothing. */
  private async metadata(signal: AbortSignal) {
    const ask = (broker: string) =>
      this.connections.ask(broker, signal, async (connection) => {
        const api = await metadataApiOf(connection);
        return api.async(connection, [this.name], false, false);
      });
    const usual = this.lastAnswered;
    const failures: KafkaError[] = [];
    for (const brokers of [usual ? [usual] : [], this.brokers.filter((broker) => broker !== usual)]) {
      try {
        const { broker, reply } = await Promise.any(
          brokers.map(async (broker) => ({ broker, reply: await ask(broker) })),
        );
        this.lastAnswered = broker;
        return reply;
      } catch (error) {
        failures.push(...(error as AggregateError).errors);
      }
    }
    this.lastAnswered = undefined;
    throw failures.find(({ lasting }) => lasting) ?? failures[0];
  }
}
