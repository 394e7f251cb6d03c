import TinyQueue from "tinyqueue";
import type { Cancel, Clock } from "../base/clock.ts";

/** Resolves to when the job is due again, or undefined if it is not. It never rejects. */
export type Run<Id> = (id: Id, signal: AbortSignal, lag: number) => Promise<number | undefined>;

interface Job<Id> {
  id: Id;
  host: string;
  due: number;
  /** Keeps jobs that are due together in the order in which they came. */
  serial: number;
  cancelled: boolean;
  running: { abort: AbortController; done: Promise<void> } | undefined;
}

interface Host<Id> {
  running: number;
  waiting: TinyQueue<Job<Id>>;
}

const byDue = <Id>(a: Job<Id>, b: Job<Id>) => a.due - b.due || a.serial - b.serial;

/** Runs jobs when they are due, a bounded number at a time in all and for each host. One timer serves them all. */
export class Scheduler<Id> {
  private readonly jobs = new Map<Id, Job<Id>>();
  private readonly queue = new TinyQueue<Job<Id>>([], byDue);
  private readonly hosts = new Map<string, Host<Id>>();
  private running = 0;
  private serial = 0;
  private timer: { due: number; cancel: Cancel } | undefined;
  private nextPump: NodeJS.Immediate | undefined;
  /** Making one for each run would cost a few percent of a poll that finds nothing. */
  private readonly spareAborts: AbortController[] = [];
  private empty: PromiseWithResolvers<void> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly limits: { concurrency: number; perHost: number },
    private readonly run: Run<Id>,
  ) {}

  /** An empty host has no limit of its own. */
  add(jobs: { id: Id; host: string; due: number }[]): void {
    const now = this.clock.now();
    for (const { id, host, due } of jobs) {
      const job = { id, host, due: Math.max(due, now), serial: this.serial++, cancelled: false, running: undefined };
      this.jobs.set(id, job);
      this.queue.push(job);
    }
    this.pump();
  }

  /** Aborts these jobs if they run, and resolves once they have ended. */
  async remove(ids: Iterable<Id>): Promise<void> {
    const ending: Promise<void>[] = [];
    for (const id of ids) {
      const job = this.jobs.get(id);
      if (!job) continue;
      job.cancelled = true;
      job.running?.abort.abort();
      if (job.running) ending.push(job.running.done);
      else this.jobs.delete(id);
    }
    this.pump();
    await Promise.all(ending);
  }

  stop(): Promise<void> {
    return this.remove([...this.jobs.keys()]);
  }

  /** Resolves when no job is left. */
  finished(): Promise<void> {
    this.empty ??= Promise.withResolvers();
    const { promise } = this.empty;
    this.pump();
    return promise;
  }

  private pump(): void {
    const now = this.clock.now();
    for (let job = this.queue.peek(); job && this.running < this.limits.concurrency; job = this.queue.peek()) {
      if (!job.cancelled && job.due > now) break;
      this.queue.pop();
      if (job.cancelled) this.passTurn(job.host);
      else this.startOrWait(job, now);
    }
    this.setTimer(this.running < this.limits.concurrency ? this.queue.peek()?.due : undefined, now);
    if (this.jobs.size > 0) return;
    this.empty?.resolve();
    this.empty = undefined;
  }

  private setTimer(due: number | undefined, now: number): void {
    if (this.timer?.due === due) return;
    this.timer?.cancel();
    const ring = () => {
      this.timer = undefined;
      this.pump();
    };
    this.timer = due === undefined ? undefined : { due, cancel: this.clock.after(due - now, ring) };
  }

  private startOrWait(job: Job<Id>, now: number): void {
    const host = this.hosts.getOrInsertComputed(job.host, () => ({
      running: 0,
      waiting: new TinyQueue<Job<Id>>([], byDue),
    }));
    if (job.host && host.running >= this.limits.perHost) {
      host.waiting.push(job);
      return;
    }
    host.running++;
    this.running++;
    const abort = this.spareAborts.pop() ?? new AbortController();
    const done = this.run(job.id, abort.signal, now - job.due).then((due) => {
      host.running--;
      this.running--;
      job.running = undefined;
      if (!abort.signal.aborted) this.spareAborts.push(abort);
      if (due === undefined || job.cancelled) {
        if (this.jobs.get(job.id) === job) this.jobs.delete(job.id);
      } else {
        job.due = due;
        this.queue.push(job);
      }
      this.passTurn(job.host);
      // Starting the next jobs together takes less CPU than one by one between replies.
      this.nextPump ??= setImmediate(() => {
        this.nextPump = undefined;
        this.pump();
      });
    });
    job.running = { abort, done };
  }

  /** The host's next job goes back into the main queue, so that one busy host cannot starve the others. */
  private passTurn(name: string): void {
    const host = this.hosts.get(name);
    const next = host?.waiting.pop();
    if (next) this.queue.push(next);
    else if (host?.running === 0) this.hosts.delete(name);
  }
}
