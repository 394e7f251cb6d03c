// Events are stored several to a row: a line with a checksum and their heads, then a line for each.
import type { EventKind, NewEvent, Origin, QueuedEvent } from "../base/event.ts";
import type { FeedId } from "./tables.ts";

/** A row for each event would cost twice the CPU, and a row for each poll would be too much to read at once. */
const CHUNK_LENGTH = 100_000;
const NEWLINE = 10;
const NO_CHECKSUM = "00000000";

/** LevelDB does not check what it reads from its tables, so a bad disk could change an event unnoticed. */
const checksumOf = (chunk: Buffer) =>
  Bun.hash.crc32(chunk.subarray(NO_CHECKSUM.length)).toString(16).padStart(NO_CHECKSUM.length, "0");

export const isIntact = (chunk: Buffer) => chunk.toString("latin1", 0, NO_CHECKSUM.length) === checksumOf(chunk);

type Head = [id: string, kind: EventKind, observed: number, dated: number];

export interface Chunk {
  value: Buffer;
  /** Of the events alone. */
  bytes: number;
}

function encodeChunk(events: NewEvent[]): Chunk {
  const heads =
    NO_CHECKSUM + JSON.stringify(events.map(({ id, kind, observed, dated }): Head => [id, kind, observed, dated]));
  let lines = heads;
  for (const { json } of events) lines += `\n${json}`;
  const value = Buffer.from(lines);
  value.write(checksumOf(value), "latin1");
  return { value, bytes: value.length - heads.length - events.length };
}

export function encodeChunks(events: NewEvent[]): Chunk[] {
  const chunks: Chunk[] = [];
  let start = 0;
  let length = 0;
  events.forEach((event, index) => {
    length += event.json.length;
    if (length < CHUNK_LENGTH && index < events.length - 1) return;
    chunks.push(encodeChunk(events.slice(start, index + 1)));
    start = index + 1;
    length = 0;
  });
  return chunks;
}

export interface StoredEvent extends QueuedEvent {
  /** Of its line in the queue, even if `body` is replaced before sending. */
  storedBytes: number;
  endsChunk: boolean;
}

export function decodeChunk(chunk: Buffer, feed: FeedId, origin: Origin): StoredEvent[] {
  let end = chunk.indexOf(NEWLINE);
  const heads: Head[] = JSON.parse(chunk.toString("latin1", NO_CHECKSUM.length, end));
  return heads.map(([id, kind, observed, dated], index) => {
    const start = end + 1;
    const endsChunk = index === heads.length - 1;
    end = endsChunk ? chunk.length : chunk.indexOf(NEWLINE, start);
    const body = chunk.subarray(start, end);
    return { id, kind, observed, dated, feed, origin, body, storedBytes: body.length, endsChunk };
  });
}
