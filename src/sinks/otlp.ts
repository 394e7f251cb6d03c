// OTLP/HTTP logs in JSON: https://opentelemetry.io/docs/specs/otlp/
import type * as z from "zod";
import { version } from "../../package.json";
import type { QueuedEvent } from "../base/event.ts";
import { isObject, objectIn } from "../base/json.ts";
import { httpUrl, networkKeys } from "../base/keys.ts";
import { clip } from "../base/text.ts";
import type { Reply } from "../http/client.ts";
import { header } from "../http/headers.ts";
import { redact } from "../telemetry/secrets.ts";
import {
  describeReply,
  Endpoint,
  GZIPPED,
  gzip,
  headersKey,
  isRefusedLogin,
  isSuccess,
  isWrongPath,
} from "./endpoint.ts";
import {
  defineSink,
  delivered,
  held,
  logStoreKeys,
  type Outcome,
  rejected,
  type Sink,
  type SinkContext,
  timeOf,
} from "./sink.ts";

const keys = {
  url: httpUrl.describe("The collector's base URL, to which `/v1/logs` is added, or a full path that ends in `/logs`."),
  headers: headersKey,
  ...logStoreKeys,
  ...networkKeys,
};

type Settings = z.output<z.ZodObject<typeof keys>>;

const RETRYABLE = new Set([429, 502, 503, 504]);
const INFO = { severityNumber: 9, severityText: "INFO" };
const WARN = { severityNumber: 13, severityText: "WARN" };

function logsUrl(configured: string): URL {
  const url = new URL(configured);
  const path = url.pathname.replace(/\/+$/, "");
  url.pathname = /\/logs?$/.test(path) ? path : `${path}/v1/logs`;
  return url;
}

// Protobuf strings must be UTF-8, so half a surrogate pair in one record could get the whole batch refused.
const keyValues = (object: object) =>
  Object.entries(object).map(([key, value]) => ({ key: key.toWellFormed(), value: anyValue(value) }));

function anyValue(value: unknown): object {
  if (typeof value === "string") return { stringValue: value.toWellFormed() };
  if (typeof value === "boolean") return { boolValue: value };
  if (typeof value === "number") return Number.isSafeInteger(value) ? { intValue: value } : { doubleValue: value };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return isObject(value) ? { kvlistValue: { values: keyValues(value) } } : {};
}

const nanoseconds = (ms: number) => String(BigInt(Math.floor(ms)) * 1_000_000n);

function logRecord(event: QueuedEvent, timestamp: Settings["timestamp"]) {
  const body: unknown = JSON.parse(event.body.toString());
  return {
    timeUnixNano: nanoseconds(timeOf(event, timestamp)),
    observedTimeUnixNano: nanoseconds(event.observed),
    ...(event.kind === "health" && isObject(body) && body.state === "failing" ? WARN : INFO),
    eventName: `feedpipe.${event.kind}`,
    attributes: keyValues({ "log.record.uid": event.id, "feedpipe.feed": event.origin.name }),
    body: anyValue(body),
  };
}

const isWebPage = ({ headers, body }: Reply) =>
  /html/i.test(header(headers, "content-type") ?? "") || /^\s*</.test(body.toString("latin1", 0, 100));

class Otlp implements Sink {
  /** The encoding is about twice as long, and collectors often take 4 MB. */
  readonly limits = { events: 500, bytes: 850_000 };
  readonly concurrency = 4;
  private readonly endpoint: Endpoint;
  private lastWarning = "";

  constructor(
    private readonly settings: Settings,
    private readonly context: SinkContext,
  ) {
    this.endpoint = new Endpoint(logsUrl(settings.url), settings.headers, settings.proxy, context);
  }

  async send(events: QueuedEvent[], signal: AbortSignal): Promise<Outcome> {
    const logRecords = events.map((event) => logRecord(event, this.settings.timestamp));
    const resource = { attributes: keyValues({ "service.name": "feedpipe", "service.version": version }) };
    const reply = await this.post(
      [{ resource, scopeLogs: [{ scope: { name: "feedpipe", version }, logRecords }] }],
      signal,
    );
    return { ...this.outcomeOf(reply, events.length), waitMs: this.endpoint.waitAskedIn(reply) };
  }

  /** The specification has a server accept a request with no logs. */
  async check(signal: AbortSignal): Promise<void> {
    const reply = await this.post([], signal);
    if (this.outcomeOf(reply, 1).verdicts[0]?.is !== "delivered") throw new Error(describeReply(reply));
  }

  private post(resourceLogs: object[], signal: AbortSignal): Promise<Reply> {
    return this.endpoint.send(gzip(JSON.stringify({ resourceLogs })), GZIPPED, signal);
  }

  private outcomeOf(reply: Reply, count: number): Outcome {
    const { status } = reply;
    if (isSuccess(status)) return this.readSuccess(reply, count);
    const reason = describeReply(reply);
    if (RETRYABLE.has(status)) return held("retry", reason);
    if (isRefusedLogin(status)) return held("pause", `${reason}; check the sink's headers`);
    if (isWrongPath(status) || status === 405) return held("pause", `${reason}; check the sink's url`);
    return status === 413 ? held("split", reason) : rejected(count, reason);
  }

  private readSuccess(reply: Reply, count: number): Outcome {
    // The missing part may have told of refused records.
    if (reply.cutOff) throw reply.cutOff;
    const answer = objectIn(reply.body);
    if (!answer && isWebPage(reply)) {
      return held("pause", `a web page answered, not a collector; check the sink's url (${describeReply(reply)})`);
    }
    const partial = answer?.partialSuccess ?? answer?.partial_success;
    if (!isObject(partial)) return { verdicts: delivered(count) };
    const refused = Number(partial.rejectedLogRecords ?? partial.rejected_log_records ?? 0);
    const message = clip(redact(String(partial.errorMessage ?? partial.error_message ?? "")), 500);
    const why = message || "it gave no reason";
    if (refused >= count) return rejected(count, `the collector refused it: ${why}`);
    // The batch may not be sent again, and the reply does not say which records were refused.
    if (refused > 0)
      return rejected(count, `the collector refused ${refused} of ${count} events, maybe this one: ${why}`);
    if (message && message !== this.lastWarning)
      this.context.log.warn("the collector warns", { sink: this.context.name, warning: message });
    this.lastWarning = message;
    return { verdicts: delivered(count) };
  }
}

export const otlpSink = defineSink(keys, {
  type: "otlp",
  backfill: true,
  destination: ({ url }) => logsUrl(url).href,
  open: (settings, context) => new Otlp(settings, context),
});
