import { unescape as percentDecode } from "node:querystring";
import type * as z from "zod";
import { explain } from "../base/errors.ts";
import type { QueuedEvent } from "../base/event.ts";
import { expression } from "../base/expression.ts";
import { httpUrl, networkKeys } from "../base/keys.ts";
import type { Reply } from "../http/client.ts";
import { lowerCaseNames } from "../http/headers.ts";
import { describeReply, Endpoint, headersKey, isRefusedLogin, isSuccess, isWrongPath } from "./endpoint.ts";
import {
  defineSink,
  delivered,
  expressionInput,
  held,
  type Outcome,
  rejected,
  type Sink,
  type SinkContext,
} from "./sink.ts";

const keys = {
  url: httpUrl.describe("Where each event is posted. Its path and query are secrets."),
  headers: headersKey,
  body: expression.optional().describe("JSONata over the event: what to post. Unset, the event."),
  ...networkKeys,
};

type Settings = z.output<z.ZodObject<typeof keys>>;

/** A shorter part of a path is an ordinary word, which other messages need. */
const TOKEN_LENGTH = 10;

/** Error pages repeat the path, whole or in parts. */
function secretsIn(written: string): string[] {
  const { pathname, search } = new URL(written);
  const parts = (pathname + search).split(/[/?&=]/).filter((part) => part.length >= TOKEN_LENGTH);
  const all = [pathname + search, pathname, search.slice(1), ...parts].filter((secret) => secret.length > 1);
  return all.flatMap((secret) => [secret, percentDecode(secret), secret.replaceAll("/", "\\/")]);
}

function outcomeOf(reply: Reply): Outcome {
  const { status } = reply;
  if (isSuccess(status)) return { verdicts: delivered(1) };
  const reason = describeReply(reply);
  if (status === 408 || status === 429 || status >= 500) return held("retry", reason);
  if (isRefusedLogin(status) || isWrongPath(status))
    return held("pause", `${reason}; check the sink's url and headers`);
  return rejected(1, reason);
}

class Webhook implements Sink {
  readonly limits = { events: 1, bytes: 1 };
  readonly concurrency = 4;
  private readonly endpoint: Endpoint;
  private readonly postsJson: boolean;

  constructor(
    private readonly settings: Settings,
    context: SinkContext,
  ) {
    this.endpoint = new Endpoint(new URL(settings.url), settings.headers, settings.proxy, context);
    this.postsJson = /json/i.test(lowerCaseNames(settings.headers)["content-type"] ?? "json");
  }

  async send([event]: QueuedEvent[], signal: AbortSignal): Promise<Outcome> {
    if (!event) return { verdicts: [] };
    let body: Buffer;
    try {
      body = await this.bodyOf(event);
    } catch (error) {
      return rejected(1, explain(error));
    }
    const reply = await this.endpoint.send(body, { "idempotency-key": event.id }, signal);
    return { ...outcomeOf(reply), waitMs: this.endpoint.waitAskedIn(reply) };
  }

  /** Any POST would be an event. Hooks answer a HEAD in every way, so only a refused login counts. */
  async check(signal: AbortSignal): Promise<void> {
    const reply = await this.endpoint.send(undefined, {}, signal);
    if (isRefusedLogin(reply.status)) throw new Error(describeReply(reply));
  }

  private async bodyOf(event: QueuedEvent): Promise<Buffer> {
    const { body } = this.settings;
    const value = body ? await body.evaluate(expressionInput(event), "body") : JSON.parse(event.body.toString());
    if (value === undefined) throw new Error("body yields no value; is a field's name mistyped?");
    return Buffer.from(typeof value === "string" && !this.postsJson ? value : JSON.stringify(value));
  }
}

export const webhookSink = defineSink(keys, {
  type: "webhook",
  backfill: false,
  destination: ({ url }) => new URL(url).href,
  secrets: ({ url }) => secretsIn(url),
  open: (settings, context) => new Webhook(settings, context),
});
