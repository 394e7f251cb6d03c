// An event on its way from the pipeline, through the store, to a sink.

export type EventKind =
  | "entry"
  | "health"
  /** An expression failed on it, so its feed's expressions run again before it is sent. */
  | "unrouted";

export interface EventHead {
  id: string;
  kind: EventKind;
  observed: number;
  /** The entry's own time, never later than `observed`. */
  dated: number;
}

export interface NewEvent extends EventHead {
  json: string;
}

/** What sinks know of a feed. It comes from the config at sending time, or from the last one that named the feed. */
export interface Origin {
  name: string;
  /** Without secrets. */
  url: string;
  host: string;
  index?: string | undefined;
  source?: string | undefined;
  sourcetype?: string | undefined;
}

export interface QueuedEvent extends EventHead {
  feed: number;
  origin: Origin;
  /** One line of JSON in UTF-8, without the line end. */
  body: Buffer;
}

export type Verdict = { is: "delivered" } | { is: "rejected"; reason: string };

export interface BatchLimits {
  events: number;
  /** A single event may pass it. */
  bytes: number;
}
