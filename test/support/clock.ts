/** A clock that moves only when told to. */
export class ManualClock {
  timers = new Set();

  constructor(time = Date.UTC(2026, 5, 1)) {
    this.time = time;
  }

  now() {
    return this.time;
  }

  after(ms, action) {
    const timer = { due: this.time + Math.max(0, ms), action };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  /** Fires the timers on the way in order, and lets promises run after each. */
  async advance(ms) {
    const end = this.time + ms;
    for (;;) {
      // Twice, since what a timer sets going may itself wait for the next turn.
      for (let turn = 0; turn < 2; turn++) await new Promise((resolve) => setImmediate(resolve));
      const [next] = [...this.timers].filter(({ due }) => due <= end).sort((a, b) => a.due - b.due);
      if (!next) break;
      this.timers.delete(next);
      this.time = Math.max(this.time, next.due);
      next.action();
    }
    this.time = end;
  }
}
