// Under Bun, plain "undici" is a stand-in that ignores dispatchers, and with them CAs and proxies.
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici/index.js";
import { version } from "../../package.json";
import type { Cancel, Clock } from "../base/clock.ts";
import { codeOf, explain } from "../base/errors.ts";
import { tooLarge } from "../base/limits.ts";
import type { Tls } from "../base/tls.ts";
import { AddressGuard, type Resolver, systemResolver } from "./addresses.ts";
import type { ReplyHeaders } from "./headers.ts";

export const USER_AGENT = `feedpipe/${version}`;

export interface Network {
  tls: Tls | undefined;
  proxy: string | false | undefined;
}

export interface HttpRequest {
  url: URL;
  method: "GET" | "POST" | "HEAD";
  headers: Record<string, string>;
  body?: Uint8Array;
  network: Network;
  publicOnly?: boolean;
  maxSize: number;
  /** Of the whole operation, which began at `startedAt`. */
  timeout: number;
  startedAt: number;
}

export interface Reply {
  status: number;
  headers: ReplyHeaders;
  body: Buffer;
  /** Why the body is only the start of what was promised. */
  cutOff: Error | undefined;
}

const fromEnvironment = (name: string) => process.env[name.toLowerCase()] || process.env[name] || "";
const withScheme = (proxy: string) => (!proxy || proxy.includes("://") ? proxy : `http://${proxy}`);

export const environmentProxies = () => ({
  httpProxy: withScheme(fromEnvironment("HTTP_PROXY")),
  httpsProxy: withScheme(fromEnvironment("HTTPS_PROXY")),
  noProxy: fromEnvironment("NO_PROXY"),
});

const UNKNOWN_CA = /^(?:UNABLE_TO_VERIFY_LEAF_SIGNATURE|UNABLE_TO_GET_ISSUER_CERT|.*SELF_SIGNED_CERT)/;

const withAdvice = (error: Error) =>
  UNKNOWN_CA.test(String(codeOf(error))) ? new Error(`${explain(error)}; trust its CA with tls.ca_file`) : error;

/** Sends single requests, over connections that are pooled for each combination of network settings. */
export class HttpClient {
  readonly guard: AddressGuard;
  private readonly pools = new Map<Tls | undefined, Map<string, Dispatcher>>();

  constructor(
    readonly clock: Clock,
    resolver: Resolver = systemResolver,
  ) {
    this.guard = new AddressGuard(resolver);
  }

  /** Rejects if no reply began, or on the timeout, the size limit or the signal. */
  send(request: HttpRequest, signal: AbortSignal): Promise<Reply> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const { url, method, headers, body, maxSize } = request;
      const dispatcher = this.dispatcher(request);
      const chunks: Buffer[] = [];
      let received = 0;
      let status = 0;
      let replyHeaders: ReplyHeaders = {};
      let running: Dispatcher.DispatchController | undefined;
      let failure: Error | undefined;

      const fail = (error: Error) => {
        if (failure) return;
        failure = error;
        release();
        reject(error);
        running?.abort(error);
      };
      const finish = (cutOff: Error | undefined) => {
        release();
        resolve({
          status,
          headers: replyHeaders,
          body: chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, received),
          cutOff,
        });
      };
      const release = this.watch(request, signal, fail);

      dispatcher.dispatch(
        { origin: url.origin, path: url.pathname + url.search, method, headers, body },
        {
          onRequestStart(controller) {
            running = controller;
            if (failure) controller.abort(failure);
          },
          onResponseStart(_controller, statusCode, responseHeaders) {
            status = statusCode;
            replyHeaders = responseHeaders;
          },
          onResponseData(_controller, chunk) {
            received += chunk.length;
            if (received > maxSize) fail(tooLarge(maxSize));
            else chunks.push(chunk);
          },
          onResponseEnd: () => finish(undefined),
          onResponseError: (_controller, error) =>
            status >= 200 && !failure ? finish(error) : fail(withAdvice(error)),
        },
      );
    });
  }

  /** Holds other work that belongs to a request, such as a look-up, to its timeout and signal. */
  within<T>(request: HttpRequest, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const release = this.watch(request, signal, reject);
      work().then(resolve, reject).finally(release);
    });
  }

  /** Lets running requests finish. Later ones get new connections. */
  closeConnections(): void {
    for (const pools of this.pools.values()) for (const pool of pools.values()) pool.close().catch(() => {});
    this.pools.clear();
  }

  private watch({ startedAt, timeout }: HttpRequest, signal: AbortSignal, fail: (error: Error) => void): Cancel {
    const onAbort = () => fail(signal.reason);
    const cancelTimer = this.clock.after(startedAt + timeout - this.clock.now(), () =>
      fail(new Error(`timed out after ${timeout / 1000} s`)),
    );
    signal.addEventListener("abort", onAbort);
    return () => {
      cancelTimer();
      signal.removeEventListener("abort", onAbort);
    };
  }

  private dispatcher({ network, publicOnly = false }: HttpRequest): Dispatcher {
    const pools = this.pools.getOrInsertComputed(network.tls, () => new Map());
    const key = publicOnly ? `public ${network.proxy}` : String(network.proxy);
    return pools.getOrInsertComputed(key, () => this.createDispatcher(network, publicOnly));
  }

  private createDispatcher({ tls, proxy }: Network, publicOnly: boolean): Dispatcher {
    const options = {
      // The request's own timer covers the reply. The connect timeout only clears away sockets that it gave up on.
      headersTimeout: 0,
      bodyTimeout: 0,
      connectTimeout: 120_000,
      maxHeaderSize: 65_536,
      allowH2: false,
      connect: { ...tls?.options, lookup: this.guard.lookup(publicOnly), autoSelectFamily: true },
    };
    const proxies = proxy ? { httpProxy: proxy, httpsProxy: proxy, noProxy: "" } : environmentProxies();
    if (proxy === false || !(proxies.httpProxy || proxies.httpsProxy)) return new Agent(options);
    return new EnvHttpProxyAgent({ ...options, ...proxies, proxyTls: tls?.elsewhere?.options });
  }
}
