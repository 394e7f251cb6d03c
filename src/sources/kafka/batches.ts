// From the bytes that a broker stores to the messages that a consumer may see.
import { BATCH_HEAD, crc32c, IS_CONTROL, IS_TRANSACTIONAL, Reader, readRecordsBatch } from "@platformatic/kafka";
import { explain } from "../../base/errors.ts";
import { KafkaError } from "../../kafka/errors.ts";
import type { Fetched } from "../../kafka/requests.ts";

export interface Message {
  partition: number;
  offset: number;
  /** Negative if it has none. */
  time: number;
  key: Buffer | null;
  /** Null in a tombstone. */
  value: Buffer | null;
  headers: [Buffer | null, Buffer | null][];
  /** Its size, unpacked. */
  bytes: number;
  /** Set if this stands for a batch that cannot be unpacked, whose bytes are then the value. */
  damage?: string;
}

/** Where the fields of a batch's header lie. */
const AT = { length: 8, format: 16, checksum: 17, attributes: 21, lastOffsetDelta: 23, producerId: 43 };
const FORMAT = 2;
const HAS_BROKER_TIME = 1 << 3;

function* wholeBatches(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start + BATCH_HEAD <= bytes.length; ) {
    const end = start + BATCH_HEAD + bytes.readUInt32BE(start + AT.length);
    if (end > bytes.length) return;
    yield bytes.subarray(start, end);
    start = end;
  }
}

function unpack(batch: Buffer, partition: number, first: number): Message[] {
  if (crc32c(batch.subarray(AT.attributes)) !== batch.readUInt32BE(AT.checksum)) throw new Error("wrong checksum");
  const { records, attributes, firstTimestamp, maxTimestamp } = readRecordsBatch(Reader.from(batch));
  return records.map(({ offsetDelta, timestampDelta, key, value, headers, length }) => ({
    partition,
    offset: first + offsetDelta,
    time: Number(attributes & HAS_BROKER_TIME ? maxTimestamp : firstTimestamp + timestampDelta),
    key,
    value,
    headers,
    bytes: length,
  }));
}

/**
 * Unpacks one batch at a time, and gives its messages from `from` on with the offset after it. That lies beyond the
 * last message where compaction, a transaction's marker or an aborted transaction leaves a gap.
 */
export function* readBatches(
  { partition, aborted, bytes }: Fetched,
  from: number,
): Generator<{ messages: Message[]; next: number }> {
  const upcoming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<bigint | undefined>();
  for (const batch of wholeBatches(bytes)) {
    const first = Number(batch.readBigInt64BE(0));
    if (batch[AT.format] !== FORMAT)
      throw new KafkaError(
        `partition ${partition}, offset ${first} is not in the message format of Kafka 0.11 or later`,
      );
    const next = first + batch.readInt32BE(AT.lastOffsetDelta) + 1;
    const attributes = batch.readInt16BE(AT.attributes);
    const producerId = batch.readBigInt64BE(AT.producerId);
    while ((upcoming.at(-1)?.firstOffset ?? Infinity) < next) aborting.add(upcoming.pop()?.producerId);
    if (attributes & IS_CONTROL) aborting.delete(producerId);
    if (next <= from) continue;

    const isHidden = attributes & IS_CONTROL || (attributes & IS_TRANSACTIONAL && aborting.has(producerId));
    let messages: Message[];
    try {
      messages = isHidden ? [] : unpack(batch, partition, first).filter(({ offset }) => offset >= from);
    } catch (error) {
      const damage = `the batch of offsets ${first} to ${next - 1} cannot be unpacked: ${explain(error)}`;
      const offset = Math.max(first, from);
      messages = [{ partition, offset, time: -1, key: null, value: batch, headers: [], bytes: batch.length, damage }];
    }
    yield { messages, next };
  }
}
