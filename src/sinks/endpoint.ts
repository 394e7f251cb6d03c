// What the sinks that speak HTTP share.
import { HOUR, SECOND } from "../base/clock.ts";
import { headers } from "../base/keys.ts";
import { clip } from "../base/text.ts";
import { type Reply, USER_AGENT } from "../http/client.ts";
import { describeStatus, lowerCaseNames, retryAfterMs } from "../http/headers.ts";
import { loginIn, redact } from "../telemetry/secrets.ts";
import type { SinkContext } from "./sink.ts";

const TIMEOUT = 60 * SECOND;
const MAX_REPLY = 4_000_000;

export const gzip = (body: Uint8Array<ArrayBuffer> | string) => Bun.gzipSync(body, { level: 1 });

export const GZIPPED = { "content-encoding": "gzip" };

/** A status with the start of the reply's text. */
export function describeReply({ status, body }: Reply): string {
  const words = redact(body.toString("utf8", 0, 4000))
    .replace(/<[^<>]*>/g, " ")
    .replace(/\s+/g, " ")
    .trim();
  return words ? `${describeStatus(status)}: ${clip(words, 200)}` : describeStatus(status);
}

export const headersKey = headers.optional().describe("Request headers, such as `Authorization`.");

export const isSuccess = (status: number) => status >= 200 && status < 300;
export const isRefusedLogin = (status: number) => status === 401 || status === 403 || status === 407;
export const isWrongPath = (status: number) => status === 404 || (status >= 300 && status < 400);

/** Redirects are not followed: they would carry credentials and events to a place that nobody configured. */
export class Endpoint {
  private readonly headers: Record<string, string>;

  constructor(
    private readonly url: URL,
    headers: Record<string, string> | undefined,
    private readonly proxy: string | false | undefined,
    private readonly context: SinkContext,
  ) {
    const login = loginIn(url.href);
    this.headers = {
      "user-agent": USER_AGENT,
      "content-type": "application/json",
      ...(login ? { authorization: login } : {}),
      ...lowerCaseNames(headers),
    };
  }

  /** Without a body, the request is a HEAD. */
  send(body: Uint8Array | undefined, headers: Record<string, string>, signal: AbortSignal): Promise<Reply> {
    const { http, clock, tls } = this.context;
    return http.send(
      {
        url: this.url,
        method: body ? "POST" : "HEAD",
        headers: { ...this.headers, ...headers },
        body,
        network: { tls, proxy: this.proxy },
        maxSize: MAX_REPLY,
        timeout: TIMEOUT,
        startedAt: clock.now(),
      },
      signal,
    );
  }

  waitAskedIn(reply: Reply): number | undefined {
    const asked = retryAfterMs(reply.headers, this.context.clock.now());
    return asked && Math.min(asked, HOUR);
  }
}
