import type { QueuedEvent } from "../base/event.ts";

const NEWLINE = Buffer.from("\n");

export const asLines = (events: QueuedEvent[]): Buffer => Buffer.concat(events.flatMap(({ body }) => [body, NEWLINE]));
