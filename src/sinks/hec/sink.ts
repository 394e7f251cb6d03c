import type * as z from "zod";
import { SECOND } from "../../base/clock.ts";
import type { Origin, QueuedEvent } from "../../base/event.ts";
import { duration, headerValue, httpUrl, indexName, networkKeys, text } from "../../base/keys.ts";
import { Endpoint, GZIPPED, gzip } from "../endpoint.ts";
import { defineSink, delivered, held, logStoreKeys, type Outcome, type Sink, type SinkContext } from "../sink.ts";
import { Channel } from "./channel.ts";
import { encodeBatch, indexOf } from "./envelope.ts";
import { type Answer, NO_DATA, readAnswer } from "./replies.ts";

const keys = {
  url: httpUrl
    .refine((url) => !/\/collector\/raw\b/.test(url), "the raw endpoint cannot take these events; leave out the path")
    .describe("HEC's base URL, or the full path of its event endpoint."),
  token: headerValue.min(1, "must not be empty").describe("The HEC token."),
  index: indexName.optional().describe("Unset, the token's default index."),
  source: text.optional().describe("Unset, the feed's name."),
  sourcetype: text.optional().describe("Unset, `feedpipe:entry`."),
  ack_timeout: duration
    .prefault("5m")
    .describe("How long to wait for an indexer acknowledgement before sending again."),
  ...logStoreKeys,
  ...networkKeys,
};

type Settings = z.output<z.ZodObject<typeof keys>>;

function endpointUrl(configured: string, endpoint: "event" | "ack"): URL {
  const url = new URL(configured);
  const prefix = url.pathname.replace(/\/+$/, "").replace(/\/services\/collector(\/event)?(\/1\.0)?$/, "");
  url.pathname = `${prefix}/services/collector/${endpoint}`;
  return url;
}

class Hec implements Sink {
  readonly limits = { events: 2000, bytes: 850_000 };
  /** A batch waits about a second for its ack, so throughput comes from many at once. */
  readonly concurrency = 16;
  private readonly events: Endpoint;
  private readonly acks: Endpoint;
  private readonly idleChannels: Channel[] = [];
  private usesAcks = false;

  constructor(
    private readonly settings: Settings,
    private readonly context: SinkContext,
  ) {
    const headers = { authorization: `Splunk ${settings.token}` };
    this.events = new Endpoint(endpointUrl(settings.url, "event"), headers, settings.proxy, context);
    this.acks = new Endpoint(endpointUrl(settings.url, "ack"), headers, settings.proxy, context);
  }

  route(origin: Origin): string {
    const index = indexOf(origin, this.settings);
    return index ? `index ${index}` : "the token's default index";
  }

  async send(events: QueuedEvent[], signal: AbortSignal): Promise<Outcome> {
    const { body, count } = encodeBatch(events, this.settings);
    const channel = this.idleChannels.pop() ?? new Channel();
    const reply = await channel.post(this.events, gzip(body), GZIPPED, signal);
    const answer = readAnswer(reply);
    if (answer.action.startsWith("accept") || answer.ackId !== undefined) this.usesAcks = answer.ackId !== undefined;
    const outcome = this.outcomeOf(answer, count);
    if (answer.ackId !== undefined && outcome.verdicts[0]?.is === "delivered") {
      await channel.awaitAck(this.acks, answer.ackId, this.settings.ack_timeout, this.context.clock, signal);
    }
    // A new channel has no cookies, so a load balancer may give it a healthier indexer.
    if (outcome.hold?.is !== "retry") this.idleChannels.push(channel);
    return { ...outcome, waitMs: this.events.waitAskedIn(reply) ?? outcome.waitMs };
  }

  /** HEC checks the token before it finds that there is no event. */
  async check(signal: AbortSignal): Promise<void> {
    const answer = readAnswer(await new Channel().post(this.events, Buffer.alloc(0), {}, signal));
    if (answer.code !== NO_DATA && answer.action !== "accept") throw new Error(answer.reason);
  }

  private outcomeOf({ action, reason, taken, ackId }: Answer, count: number): Outcome {
    if (action === "accept") return { verdicts: delivered(count) };
    if (action === "accept-slowly") return { verdicts: delivered(count), waitMs: SECOND };
    const headIsSafe = taken !== undefined && taken < count && (taken === 0 || !this.usesAcks || ackId !== undefined);
    const verdicts = headIsSafe ? delivered(taken) : [];
    if (action !== "reject") return { verdicts, hold: { is: action, reason } };
    return headIsSafe ? { verdicts: [...verdicts, { is: "rejected", reason }] } : held("split", reason);
  }
}

export const hecSink = defineSink(keys, {
  type: "hec",
  backfill: true,
  destination: ({ url }) => endpointUrl(url, "event").href,
  open: (settings, context) => new Hec(settings, context),
});
