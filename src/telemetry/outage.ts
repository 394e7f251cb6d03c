import { type Clock, MINUTE } from "../base/clock.ts";
import { redact } from "./secrets.ts";

const REMINDER = 15 * MINUTE;

/** Remembers why something does not work, so that the log says it once and then rarely. */
export class Outage {
  reason: string | undefined;
  since = 0;
  private readonly reportedAt = new Map<string, number>();

  constructor(private readonly clock: Clock) {}

  /** Returns whether this failure is worth a log line. */
  fail(reason: string): boolean {
    const now = this.clock.now();
    if (this.reason === undefined) this.since = now;
    this.reason = redact(reason);
    for (const [reported, at] of this.reportedAt) if (now - at >= REMINDER) this.reportedAt.delete(reported);
    // Counters and request ids in a reply do not make it another reason.
    const kind = reason.replace(/\d{4,}/g, "").slice(0, 100);
    if (this.reportedAt.has(kind) || this.reportedAt.size >= 5) return false;
    this.reportedAt.set(kind, now);
    return true;
  }

  /** Returns whether an outage ended. */
  end(): boolean {
    if (this.reason === undefined) return false;
    this.reason = undefined;
    this.reportedAt.clear();
    return true;
  }
}
