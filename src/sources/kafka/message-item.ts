// A message as a record.
import { isUtf8 } from "node:buffer";
import { explain } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import type { Entry, Item } from "../entry.ts";
import type { Message } from "./batches.ts";

const LAST_TIME = Date.UTC(10000, 0) - 1;
/** Spares most plain text the cost of a failed parse. */
const MAY_BE_JSON = /^\s*[[{"\d\-tfn]/;

const inBase64 = (bytes: Buffer) => `base64:${bytes.toString("base64")}`;
const textOf = (bytes: Buffer | null) => bytes && (isUtf8(bytes) ? bytes.toString() : inBase64(bytes));

function contentOf({ value, damage }: Message, maxSize: number): { data?: unknown; problem?: string } {
  if (value === null) return { data: null };
  if (value.length > maxSize) return { problem: damage ?? `the value is larger than max_size (${maxSize} bytes)` };
  if (damage || !isUtf8(value)) return { data: inBase64(value), problem: damage ?? "the value is not UTF-8 text" };
  const text = value.toString();
  try {
    return { data: MAY_BE_JSON.test(text) ? parseJson(text) : text };
  } catch (error) {
    return { data: text, problem: error instanceof SyntaxError ? undefined : explain(error) };
  }
}

function entryOf(message: Message, topic: string, maxSize: number): Entry {
  const { partition, offset, time, key, headers } = message;
  const { data, problem } = contentOf(message, maxSize);
  return {
    id: textOf(key) ?? undefined,
    published: time >= 0 && time <= LAST_TIME ? time : undefined,
    position: { topic, partition, offset },
    extensions: headers.length > 0 ? Object.fromEntries(headers.map((header) => header.map(textOf))) : undefined,
    data,
    problem: problem && `partition ${partition}, offset ${offset}: ${problem}`,
  };
}

/** The time tells a message from the one that had its offset before the topic was made anew. */
export const itemOf = (message: Message, topic: string, maxSize: number): Item => ({
  raw: `${topic}/${message.partition}/${message.offset}/${message.time}`,
  read: () => entryOf(message, topic, maxSize),
});
