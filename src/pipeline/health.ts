import { type Cancel, type Clock, every, MINUTE, SECOND } from "../base/clock.ts";
import type { Store } from "../store/store.ts";
import type { Counters } from "../telemetry/counters.ts";
import { feedStates } from "./status.ts";

const PROBE_EVERY = 15 * SECOND;
const HUNG_WRITE = 2 * MINUTE;
const STALLED_POLLS = 30 * MINUTE;

/** Whether the daemon itself works. A failing feed or sink is not its fault, and does not count. */
export class Health {
  readonly stop: Cancel;
  private probeStartedAt: number | undefined;
  private activity = -1;
  private activeAt = 0;

  constructor(
    private readonly store: Store,
    private readonly counters: Counters,
    private readonly clock: Clock,
  ) {
    this.activeAt = clock.now();
    this.stop = every(clock, PROBE_EVERY, () => this.probe());
  }

  /** Why the daemon is not healthy. */
  problem(): string | undefined {
    const { trouble } = this.store.database;
    return trouble ? `the state cannot be used: ${trouble}` : this.hang();
  }

  /** A problem that a restart could mend. Waiting for a full disk or a database is none. */
  hang(): string | undefined {
    const now = this.clock.now();
    if (this.store.database.trouble) return undefined;
    if (now - (this.probeStartedAt ?? now) > HUNG_WRITE) return "a write to the state does not return";
    if (now - this.activeAt < STALLED_POLLS) return undefined;
    const overdue = feedStates(this.store).some(({ state }) => now - (state.nextPoll ?? now) > STALLED_POLLS);
    return overdue ? "polls are overdue, and none makes progress" : undefined;
  }

  private probe(): void {
    const { turns, entries } = this.counters;
    const activity = turns + entries.new + entries.updated;
    if (activity !== this.activity || this.store.database.trouble) this.activeAt = this.clock.now();
    this.activity = activity;
    if (this.store.database.trouble && this.probeStartedAt !== undefined) this.probeStartedAt = this.clock.now();
    if (this.probeStartedAt !== undefined) return;
    this.probeStartedAt = this.clock.now();
    const done = () => {
      this.probeStartedAt = undefined;
    };
    this.store.database.write([]).then(done, done);
  }
}
