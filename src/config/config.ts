// A checked configuration, as the rest of the program sees it.
import * as z from "zod";
import type { Origin } from "../base/event.ts";
import { choice, count, durationOrZero, size, text } from "../base/keys.ts";
import type { Tls } from "../base/tls.ts";
import { postgresUrl } from "../postgres/client.ts";
import type { SinkSettings, SinkType } from "../sinks/sink.ts";
import type { Address, FeedSettings, SourceType } from "../sources/source.ts";
import { LOG_LEVELS } from "../telemetry/log.ts";

const LISTEN = /^(?:\[([\da-f:.]+)\]|([\w.-]*)):(\d{1,5})$/i;

export const stateKeys = {
  state_dir: text
    .optional()
    .describe("The LevelDB state. Unset, `$STATE_DIRECTORY`, else `NAME.state` beside `NAME.toml`."),
  state_url: postgresUrl
    .optional()
    .describe("A PostgreSQL URL. Nodes with the same one share a state, in place of `state_dir`."),
};

export const topKeys = {
  ...stateKeys,
  listen: z
    .string()
    .refine((address) => Number(LISTEN.exec(address)?.[3]) < 65_536, 'expected "host:port", such as "127.0.0.1:9464"')
    .transform((address) => {
      const [, ipv6, host, port] = LISTEN.exec(address) ?? [];
      return { hostname: ipv6 || host || "0.0.0.0", port: Number(port) };
    })
    .optional()
    .describe("`host:port` for `/metrics`, `/healthz` and `/readyz`."),
  concurrency: count.default(32).describe("Polls in flight."),
  per_host: count.default(4).describe("Polls in flight to one host."),
  drain_timeout: durationOrZero
    .prefault("15s")
    .describe("How long a stop waits for the sinks, and `--once` for a sink that makes no progress."),
  max_queue: size
    .prefault("2GB")
    .describe("Per sink. Above it, feeds that have events waiting there are not polled. Nothing is dropped."),
  log_level: choice(LOG_LEVELS)
    .default("info")
    .describe("The least level that is logged: `debug`, `info`, `warn` or `error`."),
  log_format: choice(["text", "json"]).default("text").describe("The form of log lines: `text` or `json`."),
};

export type TopSettings = z.output<z.ZodObject<typeof topKeys>>;

export interface SinkConfig {
  name: string;
  type: SinkType;
  settings: SinkSettings;
  tls: Tls | undefined;
}

/** What the feeds of one `[[feed]]` share. */
export interface FeedBlock {
  type: SourceType;
  settings: FeedSettings;
  tls: Tls | undefined;
  sinks: SinkConfig[];
}

export interface FeedConfig {
  origin: Origin;
  address: Address;
  block: FeedBlock;
}

export interface StateLocation {
  folder: string;
  /** If it is set, the state is there and not in the folder. */
  url: string | undefined;
  /** The config file. */
  file: string;
}

export interface Config {
  /** The config file's folder. */
  folder: string;
  state: StateLocation;
  top: TopSettings;
  feeds: FeedConfig[];
  sinks: SinkConfig[];
  /** To log at start-up. */
  notices: string[];
}
