import { type Clock, MINUTE, SECOND } from "../base/clock.ts";
import { Outage } from "../telemetry/outage.ts";

const STEPS = { retry: { first: 250, last: 30 * SECOND }, pause: { first: SECOND, last: MINUTE } };

/** When a sink, or one route of it, may be tried again. */
export class Backoff {
  readonly outage: Outage;
  private retryAt = 0;
  private askedUntil = 0;
  private failures = 0;

  constructor(private readonly clock: Clock) {
    this.outage = new Outage(clock);
  }

  get until(): number {
    return Math.max(this.retryAt, this.askedUntil);
  }

  get failing(): boolean {
    return this.failures > 0;
  }

  /** Batches that were in flight together fail together, and count once. */
  fail(kind: keyof typeof STEPS, batchStartedAt: number): void {
    if (this.failing && batchStartedAt < this.retryAt) return;
    const { first, last } = STEPS[kind];
    this.retryAt = this.clock.now() + Math.min(first * 2 ** this.failures++, last) * (0.5 + Math.random() / 2);
  }

  waitAsAsked(ms: number): void {
    this.askedUntil = Math.max(this.askedUntil, this.clock.now() + ms);
  }

  /** New settings deserve a try at once, unless the receiver itself asked for quiet. */
  retryNow(): void {
    this.retryAt = 0;
    this.failures = Math.min(this.failures, 1);
  }

  /** Returns whether an outage ended. A batch from before the last failure proves nothing. */
  succeed(batchStartedAt: number): boolean {
    if (batchStartedAt < this.retryAt) return false;
    this.failures = 0;
    return this.outage.end();
  }
}
