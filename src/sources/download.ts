// Fetches a document from a server or a file, for the sources that read one.
import * as z from "zod";
import { codeOf } from "../base/errors.ts";
import { fingerprint, secureDigest } from "../base/hash.ts";
import { duration, headers, networkKeys, text } from "../base/keys.ts";
import { tooLarge } from "../base/limits.ts";
import { USER_AGENT } from "../http/client.ts";
import { ACCEPT_ENCODING, decompress } from "../http/decompress.ts";
import { get } from "../http/get.ts";
import * as Headers from "../http/headers.ts";
import { basicAuth, loginIn, MASK } from "../telemetry/secrets.ts";
import { type FeedSettings, type Page, type SourceContext, Throttled } from "./source.ts";

export const downloadKeys = {
  url: text.optional().describe("An `http` or `https` URL, or a file path."),
  urls: z.array(text).min(1, "must not be empty").optional().describe("Many feeds with this block's settings."),
  headers: headers.optional().describe("Request headers. A redirect never takes them to another origin."),
  username: z.string().optional().describe("For HTTP basic authentication."),
  password: z.string().optional().describe("Goes with `username`."),
  ...networkKeys,
  refetch: duration.prefault("24h").describe("How often to ask without validators, in case a server's ETag is stuck."),
};

export type DownloadSettings = FeedSettings & z.output<z.ZodObject<typeof downloadKeys>>;

/** How to recognise the last document that was read whole. */
export interface Validators {
  /** Of the address that they hold for. */
  scope: string;
  etag: string | undefined;
  modified: string | undefined;
  digest: string;
  /** When the server was last asked without them. */
  askedAt: number;
  ttl: number | undefined;
}

export interface Document {
  bytes: Buffer;
  headers: Headers.ReplyHeaders;
  /** Where the redirects ended. Undefined for a file. */
  url: URL | undefined;
  cutOff: Error | undefined;
}

export interface Download extends Pick<Page, "freshFor" | "quietFor"> {
  /** Undefined if it is the one that the validators describe. */
  document: Document | undefined;
  validators: Validators;
}

async function readFile(path: string, maxSize: number): Promise<Buffer> {
  try {
    const file = Bun.file(path);
    if (!(await file.stat()).isFile()) throw new Error(`${path} is not a file`);
    if (file.size > maxSize) throw tooLarge(maxSize);
    return Buffer.from(await file.arrayBuffer());
  } catch (error) {
    throw codeOf(error) === "ENOENT" ? new Error(`there is no file ${path}`) : error;
  }
}

const ACCEPT =
  "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, text/xml;q=0.9, */*;q=0.8";

export class Downloader {
  private readonly scope: string;

  constructor(
    private readonly settings: DownloadSettings,
    private readonly context: SourceContext,
    private readonly accept = ACCEPT,
  ) {
    const { url, secrets, shown } = context.address;
    this.scope = secrets ? secureDigest(url) : fingerprint(shown);
  }

  /** The stored validators, unless the feed has moved or it is time to do without them. */
  usable(stored: Validators | undefined): Validators | undefined {
    if (stored?.scope !== this.scope) return undefined;
    const age = this.context.clock.now() - stored.askedAt;
    return age >= 0 && age < this.settings.refetch ? stored : undefined;
  }

  async download(
    known: Validators | undefined,
    signal: AbortSignal,
    url = this.context.address.url,
  ): Promise<Download> {
    const { address, clock, http, tls } = this.context;
    const { max_size: maxSize, timeout, proxy } = this.settings;
    const startedAt = clock.now();
    const validate = (document: Document): Pick<Download, "document" | "validators"> => {
      const digest = fingerprint(document.bytes);
      const unchanged = digest === known?.digest;
      const validators = {
        scope: this.scope,
        etag: Headers.header(document.headers, "etag"),
        modified: Headers.header(document.headers, "last-modified"),
        digest,
        askedAt: known?.askedAt ?? startedAt,
        ttl: unchanged ? known.ttl : undefined,
      };
      return { document: unchanged ? undefined : document, validators };
    };
    if (!address.host) {
      return validate({ bytes: await readFile(url, maxSize), headers: {}, url: undefined, cutOff: undefined });
    }

    const headers: Record<string, string> = {
      "user-agent": USER_AGENT,
      accept: this.accept,
      "accept-encoding": ACCEPT_ENCODING,
    };
    if (known?.etag) headers["if-none-match"] = known.etag;
    if (known?.modified) headers["if-modified-since"] = known.modified;
    const request = {
      url: new URL(url),
      method: "GET" as const,
      headers,
      network: { tls, proxy },
      maxSize,
      timeout,
      startedAt,
    };
    const { reply, url: finalUrl } = await get(http, request, this.credentials(), signal);

    const quietFor = Headers.retryAfterMs(reply.headers, clock.now());
    const freshFor = Headers.freshForMs(reply.headers);
    if (reply.status === 304 && known) {
      const etag = Headers.header(reply.headers, "etag") ?? known.etag;
      const modified = Headers.header(reply.headers, "last-modified") ?? known.modified;
      return { document: undefined, validators: { ...known, etag, modified }, freshFor, quietFor };
    }
    if (reply.status !== 200 && reply.status !== 203) {
      throw new Throttled(Headers.describeStatus(reply.status), quietFor ?? 0);
    }
    const bytes = decompress(reply.body, Headers.headerList(reply.headers, "content-encoding"), maxSize);
    return { ...validate({ bytes, headers: reply.headers, url: finalUrl, cutOff: reply.cutOff }), freshFor, quietFor };
  }

  /** Some servers repeat the query, secrets and all, in the links of their reply. */
  mask(text: string): string {
    const { secrets } = this.context.address;
    return secrets ? text.replace(secrets, MASK) : text;
  }

  private credentials(): Record<string, string> | undefined {
    const { headers, username, password } = this.settings;
    const stated = username !== undefined || password !== undefined;
    const login = stated ? basicAuth(username ?? "", password ?? "") : loginIn(this.context.address.url);
    if (!headers && !login) return undefined;
    return { ...(login ? { authorization: login } : {}), ...Headers.lowerCaseNames(headers) };
  }
}
