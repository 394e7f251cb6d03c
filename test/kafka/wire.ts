// Replies that the mock cluster never gives, for a front's `intercept`.
import { crc32c, createRecordsBatch, Reader, Writer } from "@platformatic/kafka";
import { list } from "../support/kafka-front.ts";

/** A stored batch. `last` may lie past its messages, as compaction leaves it. */
export function batchAt(
  first,
  values,
  { attributes = 0, producerId = -1, last = first + values.length - 1, time = 0 } = {},
) {
  const messages = values.map((value) => ({ value: Buffer.from(value), timestamp: BigInt(time) }));
  const batch = Buffer.from(createRecordsBatch(messages, { producerId: BigInt(producerId) }).buffer);
  batch.writeBigInt64BE(BigInt(first), 0);
  batch.writeInt16BE(attributes, 21);
  batch.writeInt32BE(last - first, 23);
  batch.writeUInt32BE(crc32c(batch.subarray(21)), 17);
  return batch;
}

const ofTopic = (writer, partitions, write) =>
  list(writer, ["t"], (w, name) => list(w.appendString(name, false), partitions, write));

/** Makes topic `t` one partition that holds these batches, from offset 0 to `end`. `aborted` is [producerId, offset]. */
export function serveBatches(kafka, batches, end, aborted = []) {
  kafka.editMetadata = ({ topics: [topic] }) => topic.partitions.splice(1);
  kafka.intercept = ({ api, body }) => {
    if (api === "listOffsets") {
      const offset = BigInt(body.readBigInt64BE(body.length - 8) === -1n ? end : 0);
      return ofTopic(Writer.create().appendInt32(0), [0], (w) =>
        w.appendInt32(0).appendInt16(0).appendInt64(0n).appendInt64(offset),
      ).buffer;
    }
    if (api !== "fetch") return undefined;
    return ofTopic(Writer.create().appendInt32(0).appendInt16(0).appendInt32(0), [0], (w) => {
      w.appendInt32(0).appendInt16(0).appendInt64(BigInt(end)).appendInt64(BigInt(end)).appendInt64(0n);
      list(w, aborted, (w, [producerId, offset]) => w.appendInt64(BigInt(producerId)).appendInt64(BigInt(offset)));
      w.appendInt32(-1).appendBytes(Buffer.concat(batches), false);
    }).buffer;
  };
}

/** `codeFor(partition, bytes)` gives the error that a partition's batch meets. The mock gets those that meet none. */
export function refuseWrites(kafka, codeFor) {
  kafka.intercept = async ({ api, body, forward }) => {
    if (api !== "produce") return undefined;
    const reader = Reader.from(body).skip(12);
    const topic = reader.readString(false);
    const batches = reader.readArray(() => [reader.readInt32(), reader.readBytes(false)], false, false);
    const taken = batches.filter(([partition, bytes]) => !codeFor(partition, bytes));
    const request = Writer.create().append(body.subarray(0, 12)).appendString(topic, false);
    await forward(
      list(request, taken, (w, [partition, bytes]) => w.appendInt32(partition).appendBytes(bytes, false)).buffer,
    );
    return ofTopic(Writer.create(), batches, (w, [partition, bytes]) =>
      w
        .appendInt32(partition)
        .appendInt16(codeFor(partition, bytes) || 0)
        .append(Buffer.alloc(24)),
    ).appendInt32(0).buffer;
  };
}
