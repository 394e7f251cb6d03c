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
  /** Times that the scheduler has turned to a feed. */
  turns = 0;
  observeLag: ((ms: number) => void) | undefined;

  /** A poll begins, this many milliseconds after it was due. */
  onLag(ms: number): void {
    this.turns++;
    this.observeLag?.(ms);
  }

  sink(name: string): SinkCounters {
    return this.sinks.getOrInsertComputed(name, () => new SinkCounters());
  }

  total(fate: keyof SinkCounters): number {
    return this.sinks.values().reduce((sum, sink) => sum + sink[fate], 0);
  }
}
