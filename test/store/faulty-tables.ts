export const NEVER = new Promise(() => {});

/**
 * Real tables whose writes can fail. `fault()` is asked at each write, and may answer "before" or "after" the write
 * lands. As in LevelDB, writes after a failed one are confirmed and lost until the tables are opened anew.
 */
export class FaultyTables {
  fault = () => undefined;
  calls = 0;
  #dead = false;
  #losesWrites = false;
  #last = Promise.resolve();

  constructor(real) {
    this.real = real;
    this.location = real.location;
    for (const name of ["get", "scan", "shrink", "close"]) {
      this[name] = (...args) => this.#inTurn(() => real[name](...args));
    }
  }

  open() {
    return this.#inTurn(async () => {
      await this.real.open();
      this.#losesWrites = false;
    });
  }

  write(changes) {
    return this.#inTurn(async () => {
      if (this.#losesWrites) return;
      const fault = this.fault();
      if (fault !== "before") await this.real.write(changes);
      if (!fault) return;
      this.#losesWrites = true;
      throw new Error("No space left on device");
    });
  }

  /** From now on no call returns, as if the process had died. */
  kill() {
    this.#dead = true;
    return this.#last.then(() => this.real.close());
  }

  idle() {
    return this.#last;
  }

  /** One call at a time, so that the order of answers does not depend on the database's threads. */
  #inTurn(work) {
    this.calls++;
    const result = this.#last.then(() => (this.#dead ? undefined : work()));
    this.#last = result.catch(() => {});
    return result.finally(() => (this.#dead ? NEVER : undefined));
  }
}
