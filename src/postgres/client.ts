// PostgreSQL, as the source, the sink and the shared state use it.
import type { Clock } from "../base/clock.ts";
import { urlWith } from "../base/keys.ts";

export const POSTGRES_SCHEMES = ["postgres", "postgresql"];

/** Otherwise the start of the password would be taken for a port, and logged, or Bun would fail to decode it. */
function isPasswordEncoded(written: string): boolean {
  const url = URL.parse(written);
  return !url || !(/^[^=]*@/.test(url.pathname + url.search + url.hash) || /%(?![\da-f]{2})/i.test(url.password));
}

export const postgresUrl = urlWith(...POSTGRES_SCHEMES).refine(
  isPasswordEncoded,
  "the characters / ? # and % in a password must be percent-encoded",
);

export const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** The SQLSTATE of an error that the server reported, else "". */
export function sqlState(error: unknown): string {
  const state = (error as { errno?: unknown } | undefined)?.errno;
  return typeof state === "string" ? state : "";
}

/** Names a database without its login or parameters. */
export function databaseOf(url: string): string {
  const { host, pathname } = new URL(url);
  return `postgres://${host}${pathname}`;
}

/** Bun's default is no TLS at all. This is psql's. */
function preferringTls(written: string): URL {
  const url = new URL(written);
  const hasMode = process.env.PGSSLMODE || url.searchParams.keys().some((key) => /^(ssl|tls)/i.test(key));
  if (!hasMode) url.search += `${url.search ? "&" : ""}sslmode=prefer`;
  return url;
}

export type Rows<Row> = Row[] & { columns: { name: string; type: number }[] };

/** Connects when it is first used, and again after `close`. */
export class Postgres {
  private pool: Bun.SQL | undefined;

  constructor(
    private readonly url: string,
    private readonly clock: Clock,
    /** For one statement, connecting included. */
    private readonly timeout: number,
    /** With one connection, statements share a session. `session` holds server settings. */
    private readonly options: { connections?: number; session?: Record<string, string> } = {},
  ) {}

  /** Each row is a list of values. A timeout or an abort closes the connections. */
  query<Row extends unknown[]>(text: string, values: unknown[] = [], signal?: AbortSignal): Promise<Rows<Row>> {
    return this.run(this.opened(), text, values, signal);
  }

  /** All of the work's statements take effect, or none. */
  async transaction(work: (query: Postgres["query"]) => Promise<void>): Promise<void> {
    await this.opened().begin((session) => work((text, values = []) => this.run(session, text, values)));
  }

  /** Rolls back what is open. */
  async close(): Promise<void> {
    const { pool } = this;
    this.pool = undefined;
    await pool?.close({ timeout: 0 });
  }

  private opened(): Bun.SQL {
    this.pool ??= new Bun.SQL(preferringTls(this.url), {
      adapter: "postgres",
      max: this.options.connections ?? 1,
      connection: { application_name: "feedpipe", ...this.options.session },
    });
    return this.pool;
  }

  private async run<Row>(session: Bun.SQL, text: string, values: unknown[], signal?: AbortSignal): Promise<Rows<Row>> {
    signal?.throwIfAborted();
    const { pool } = this;
    const query = session.unsafe(text, values).values();
    const givenUp = Promise.withResolvers<never>();
    const giveUp = (reason: unknown) => {
      givenUp.reject(reason);
      // Closing alone would leave the server running it.
      query.cancel();
      if (this.pool === pool) this.pool = undefined;
      void pool?.close({ timeout: 1 });
    };
    const onAbort = () => giveUp(signal?.reason);
    const cancelTimer = this.clock.after(this.timeout, () =>
      giveUp(new Error(`the database did not answer within ${this.timeout / 1000}s`)),
    );
    signal?.addEventListener("abort", onAbort);
    try {
      return (await Promise.race([givenUp.promise, query])) as Rows<Row>;
    } finally {
      cancelTimer();
      signal?.removeEventListener("abort", onAbort);
    }
  }
}
