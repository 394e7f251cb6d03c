import { type Cancel, type Clock, SECOND, sleep } from "../base/clock.ts";
import { EXIT, explain, Fatal } from "../base/errors.ts";
import type { Log } from "../telemetry/log.ts";
import { Outage } from "../telemetry/outage.ts";
import { type Address, type Change, damaged, type FeedId, type Row, type Table, type Tables } from "./tables.ts";

export interface DatabaseOptions {
  clock: Clock;
  log: Log;
  /** How long the tables may fail before that is final. A daemon waits for ever. */
  patience: number;
}

const DEFERRAL = { time: SECOND, changes: 1000 };
const FIRST_RETRY = 100;
const SLOWEST_RETRY = 2 * SECOND;

/**
 * Makes tables that may fail look like tables that are sometimes slow. A failed operation waits until they have been
 * opened anew, and then runs again. Writes keep their order, so what is in memory stays true.
 */
export class Database {
  /** Rejects when the state can no longer be used. */
  readonly failed: Promise<never>;
  /** For work in the background, whose errors nobody else would hear of. */
  readonly fail: (error: unknown) => void;
  private readonly outage: Outage;
  private readonly closing = new AbortController();
  private reopening: Promise<void> | undefined;
  private retryIn = FIRST_RETRY;
  private waiting: { changes: Change[]; done: PromiseWithResolvers<void> } | undefined;
  private deferred: { changes: Change[]; cancel: Cancel } | undefined;
  private flushing: Promise<void> | undefined;

  constructor(
    readonly tables: Tables,
    private readonly options: DatabaseOptions,
  ) {
    this.outage = new Outage(options.clock);
    ({ promise: this.failed, reject: this.fail } = Promise.withResolvers<never>());
    this.failed.catch(() => {});
  }

  /** Why the state cannot be used just now. */
  get trouble(): string | undefined {
    return this.outage.reason;
  }

  get closed(): AbortSignal {
    return this.closing.signal;
  }

  /** Resolves once the tables are open, if they are being opened anew. */
  get reopened(): Promise<void> | undefined {
    return this.reopening;
  }

  async open(): Promise<void> {
    await this.tables.open().catch((error) => this.recover(error));
    this.recovered();
  }

  get(addresses: Address[]): Promise<(Buffer | undefined)[]> {
    return this.persist(() => this.tables.get(addresses));
  }

  async getJson<T>(addresses: Address[]): Promise<(T | undefined)[]> {
    return (await this.get(addresses)).map((value) => value && this.parse<T>(value.toString()));
  }

  parse<T>(value: string): T {
    try {
      return JSON.parse(value);
    } catch {
      throw damaged(this.tables.location, "a record is unreadable");
    }
  }

  async *scan(table: Table, feed?: FeedId): AsyncGenerator<Row[]> {
    let after: Row | undefined;
    for (;;) {
      const rows = await this.persist(() => this.tables.scan(table, feed, after));
      if (rows.length === 0) return;
      yield rows;
      after = rows.at(-1);
    }
  }

  /** Atomic and durable. Writes that wait at the same time share one sync. */
  write(changes: Change[]): Promise<void> {
    this.waiting ??= { changes: [], done: Promise.withResolvers() };
    const group = this.waiting;
    if (this.deferred) {
      this.deferred.cancel();
      group.changes = group.changes.concat(this.deferred.changes);
      this.deferred = undefined;
    }
    for (const change of changes) group.changes.push(change);
    this.flushing ??= this.flush();
    return group.done.promise;
  }

  /** Goes with the next write, in order, which is at most a moment away. */
  writeSoon(change: Change): void {
    const writeNow = () => void this.write([]).catch(this.fail);
    this.deferred ??= { changes: [], cancel: this.options.clock.after(DEFERRAL.time, writeNow) };
    if (this.deferred.changes.push(change) >= DEFERRAL.changes) writeNow();
  }

  /** Gives up on whatever waits for the tables to work again. */
  abandon(): void {
    this.closing.abort();
  }

  async close(): Promise<void> {
    this.abandon();
    if (this.deferred) this.write([]).catch(() => {});
    await this.flushing;
    await this.reopening?.catch(() => {});
    await this.tables.close();
  }

  async persist<T>(operation: () => Promise<T>): Promise<T> {
    for (;;) {
      if (this.reopening) await this.reopening;
      try {
        const result = await operation();
        // While a write is being tried again, a read that works proves nothing.
        if (!this.flushing) this.recovered();
        return result;
      } catch (error) {
        await this.recover(error);
      }
    }
  }

  private async flush(): Promise<void> {
    // Lets the other work of this turn join the first group.
    await new Promise((resolve) => setImmediate(resolve));
    for (let group = this.waiting; group; group = this.waiting) {
      this.waiting = undefined;
      const { changes, done } = group;
      try {
        await this.persist(() => this.tables.write(changes));
        this.recovered();
        done.resolve();
      } catch (error) {
        done.reject(error);
      }
    }
    this.flushing = undefined;
  }

  private recovered(): void {
    if (this.reopening || !this.outage.end()) return;
    this.retryIn = FIRST_RETRY;
    this.options.log.info("the state works again", { state: this.tables.location });
  }

  /** A final failure stays in `reopening`, so that everything after it fails too. */
  private recover(error: unknown): Promise<void> {
    this.reopening ??= this.reopen(error).then(
      () => {
        this.reopening = undefined;
      },
      (fatal: Fatal) => {
        this.fail(fatal);
        throw fatal;
      },
    );
    return this.reopening;
  }

  private async reopen(firstError: unknown): Promise<void> {
    const { clock, log, patience } = this.options;
    const { location } = this.tables;
    for (let error = firstError; ; ) {
      if (error instanceof Fatal) throw error;
      const worthSaying = this.outage.fail(explain(error));
      const final = new Fatal(`cannot use the state in ${location}: ${this.outage.reason}`, EXIT.later);
      if (clock.now() - this.outage.since >= patience) throw final;
      if (worthSaying)
        log.error("cannot use the state; waiting until it works", { state: location, error: this.trouble });
      await sleep(clock, this.retryIn, this.closing.signal);
      if (this.closing.signal.aborted) throw final;
      this.retryIn = Math.min(this.retryIn * 2, SLOWEST_RETRY);
      try {
        return await this.tables.open();
      } catch (next) {
        error = next;
      }
    }
  }
}
