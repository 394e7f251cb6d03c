export type PollOutcome = "read" | "unchanged" | "failed";

export class SinkCounters {
  delivered = 0;
  rejected = 0;
  retried = 0;
}

/** What this process has done since it started. Plain numbers, so that counting costs nothing without `listen`. */
export class Counters {
  readonly polls: Record<PollOutcome, number> = { read: 0, unchanged: 0, failed: 0 };
  readonly entries = { new: 0, updated: 0, filtered: 0, skipped: 0 };
  readonly sinks = new Map<string, SinkCounters>();
  /** Told how many milliseconds after it was due each poll began. */
  onLag: ((ms: number) => void) | undefined;

  sink(name: string): SinkCounters {
    return this.sinks.getOrInsertComputed(name, () => new SinkCounters());
  }

  total(fate: keyof SinkCounters): number {
    return this.sinks.values().reduce((sum, sink) => sum + sink[fate], 0);
  }
}
