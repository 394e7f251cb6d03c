// The requests that go to a partition's leader. Their versions are served by Kafka 2.3 to 4.
import {
  type Connection,
  createAPI,
  fetchV11,
  listOffsetsV3,
  type MessageRecord,
  produceV7,
  type Reader,
} from "@platformatic/kafka";

const READ_COMMITTED = 1;
const ACKS_ALL = -1;
const NONE = -1;
const EDGES = { first: -2n, end: -1n };
/** A broker sends a batch that is larger than these all the same, if it is the first of the reply. */
const FETCH_BYTES = { partition: 1_000_000, reply: 4_000_000 };
const FETCH_WAIT = 500;

export type Edge = keyof typeof EDGES;

/** The `end` lies before the first transaction that is still open. */
export async function listOffsets(connection: Connection, topic: string, partitions: number[], edge: Edge) {
  const wanted = partitions.map((partitionIndex) => ({
    partitionIndex,
    currentLeaderEpoch: NONE,
    timestamp: EDGES[edge],
  }));
  return listOffsetsV3.api.async(connection, NONE, READ_COMMITTED, [{ name: topic, partitions: wanted }]);
}

export interface Fetched {
  partition: number;
  errorCode: number;
  aborted: { producerId: bigint; firstOffset: number }[];
  /** Record batches as the broker stores them. The last may be cut off. */
  bytes: Buffer;
}

interface FetchReply {
  throttleTimeMs: number;
  errorCode: number;
  partitions: Fetched[];
}

/** The library's parser unpacks all batches at once, checks no checksum, and fails the reply for one bad batch. */
function parseFetch(_correlationId: number, _apiKey: number, _version: number, reader: Reader): FetchReply {
  const list = <Member>(read: () => Member) => reader.readArray(read, false, false);
  const readPartition = (): Fetched => {
    const [partition, errorCode] = [reader.readInt32(), reader.readInt16()];
    reader.skip(3 * 8); // High watermark, last stable offset and first offset
    const aborted = list(() => ({ producerId: reader.readInt64(), firstOffset: Number(reader.readInt64()) }));
    reader.skip(4); // Preferred replica
    return { partition, errorCode, aborted, bytes: reader.readBytes(false) };
  };
  const [throttleTimeMs, errorCode] = [reader.readInt32(), reader.readInt16()];
  reader.skip(4); // Session
  const topics = list(() => ({ name: reader.readString(false), partitions: list(readPartition) }));
  return { throttleTimeMs, errorCode, partitions: topics.flatMap(({ partitions }) => partitions) };
}

const { key, version } = fetchV11.api;
const fetchApi = createAPI<fetchV11.FetchRequest, FetchReply>(
  key,
  version,
  fetchV11.createRequest,
  parseFetch,
  false,
  false,
);

export function fetchBatches(connection: Connection, topic: string, from: { partition: number; offset: number }[]) {
  const partitions = from.map(({ partition, offset }) => ({
    partition,
    fetchOffset: BigInt(offset),
    partitionMaxBytes: FETCH_BYTES.partition,
    currentLeaderEpoch: NONE,
    lastFetchedEpoch: NONE,
  }));
  const topics = [{ topicId: topic, partitions }];
  return fetchApi.async(connection, FETCH_WAIT, 1, FETCH_BYTES.reply, READ_COMMITTED, 0, NONE, topics, [], "");
}

/** Resolves once all replicas in sync have the messages, or the broker has waited `timeout` for them. */
export const produce = (connection: Connection, messages: MessageRecord[], timeout: number) =>
  produceV7.api.async(connection, ACKS_ALL, timeout, messages, {
    producerEpoch: NONE,
    partitionLeaderEpoch: NONE,
  }) as Promise<produceV7.ProduceResponse>;
