// The seam between the store's logic and a database.
import { EXIT, Fatal } from "../base/errors.ts";

export type FeedId = number;
export type SinkId = number;

/** Owns the rows that belong to no feed. */
export const SHARED: FeedId = 0;

/** Raised whenever stored rows change their meaning. */
export const FORMAT = 1;

export const TABLES = ["feed", "sink", "trouble", "state", "listing", "marks", "lane", "chunk", "rejected"] as const;
export type Table = (typeof TABLES)[number];

export interface Address {
  table: Table;
  feed: FeedId;
  /** ASCII. */
  key: string;
}

export interface Row extends Address {
  value: string;
}

export interface Change extends Address {
  /** UTF-8 text. Undefined deletes the row. */
  value: string | Buffer | undefined;
}

/** Any method may throw. A `Fatal` is final; after any other error the store calls `open` and tries again. */
export interface Tables {
  /** Where the state is, for messages. */
  readonly location: string;
  open(): Promise<void>;
  get(addresses: Address[]): Promise<(Buffer | undefined)[]>;
  /** The next few rows of one table, or of one feed in it, in order. None means the end. */
  scan(table: Table, feed: FeedId | undefined, after: Address | undefined): Promise<Row[]>;
  /** Atomic, and durable when it returns. Later changes to a row win. */
  write(changes: Change[]): Promise<void>;
  /** Gives back the room of delivered events. */
  shrink(): Promise<void>;
  close(): Promise<void>;
}

export function checkFormat(format: number, location: string): void {
  if (format === FORMAT) return;
  throw new Fatal(
    `the state in ${location} has format ${format}, and this feedpipe reads format ${FORMAT}; run a newer feedpipe`,
    EXIT.config,
  );
}

export function damaged(location: string, detail: string): Fatal {
  return new Fatal(
    `the state in ${location} is damaged: ${detail}. Restore it from a backup, or move it away to start afresh`,
    EXIT.config,
  );
}

/** Another process has the state open. */
export class StateHeld extends Fatal {
  constructor(location: string) {
    super(`another feedpipe holds the state in ${location}`, EXIT.later);
  }
}

export const noState = (location: string) =>
  new Fatal(`there is no state in ${location}; feedpipe has not run with this config yet`, EXIT.failed);

/** This node no longer holds its feeds, and what it has in memory of them is void. */
export class Evicted extends Fatal {
  constructor() {
    super("this node has lost its feeds: it was out of touch for too long, or the database lost writes", EXIT.later);
  }
}
