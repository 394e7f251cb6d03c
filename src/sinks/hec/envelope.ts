import { hostname } from "node:os";
import type { Origin, QueuedEvent } from "../../base/event.ts";
import { timeOf } from "../sink.ts";

/** Older Splunk versions and Splunk Cloud take no more, counted before gzip. */
const MAX_REQUEST = 1_000_000;

export interface EnvelopeSettings {
  index?: string | undefined;
  source?: string | undefined;
  sourcetype?: string | undefined;
  timestamp: "observed" | "entry";
}

export const indexOf = (origin: Origin, sink: EnvelopeSettings) => origin.index ?? sink.index;

function opening({ origin, kind }: QueuedEvent, time: number, sink: EnvelopeSettings): Buffer {
  const metadata = JSON.stringify({
    time: time / 1000,
    host: origin.host || hostname(),
    source: origin.source ?? sink.source ?? origin.name,
    sourcetype: kind === "health" ? "feedpipe:health" : (origin.sourcetype ?? sink.sourcetype ?? "feedpipe:entry"),
    index: indexOf(origin, sink),
  });
  return Buffer.from(`${metadata.slice(0, -1)},"event":`);
}

const CLOSING = Buffer.from("}\n");

/** Wraps as many of the events as one request holds, and at least one. */
export function encodeBatch(
  events: QueuedEvent[],
  sink: EnvelopeSettings,
): { body: Buffer<ArrayBuffer>; count: number } {
  const parts: Buffer[] = [];
  let length = 0;
  let last: { event: QueuedEvent; time: number; start: Buffer } | undefined;
  for (const event of events) {
    const time = timeOf(event, sink.timestamp);
    if (last?.time !== time || last.event.origin !== event.origin || last.event.kind !== event.kind) {
      last = { event, time, start: opening(event, time, sink) };
    }
    const size = last.start.length + event.body.length + CLOSING.length;
    if (length > 0 && length + size >= MAX_REQUEST) break;
    parts.push(last.start, event.body, CLOSING);
    length += size;
  }
  return { body: Buffer.concat(parts, length), count: parts.length / 3 };
}
