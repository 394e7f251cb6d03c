// The one delivery loop: batching, backoff and counting, for any sink.
import { atMost, type Cancel, type Clock, sleep } from "../base/clock.ts";
import { explain } from "../base/errors.ts";
import type { NewEvent, Origin, QueuedEvent } from "../base/event.ts";
import { held, type Outcome, type Sink } from "../sinks/sink.ts";
import type { Store } from "../store/store.ts";
import { type FeedId, SHARED, type SinkId } from "../store/tables.ts";
import type { SinkCounters } from "../telemetry/counters.ts";
import type { Log } from "../telemetry/log.ts";
import { Backoff } from "./backoff.ts";
import { Lanes, type Route, type Selection } from "./lanes.ts";
import type { Leg } from "./route.ts";

/** While polls trickle in, a batch that is not full leaves this long after the one before. */
const GATHER = 50;
/** What a last batch gets before a stop, besides twice the time that the one before it took. */
const LAST_BATCH_MARGIN = 250;

export interface Destination {
  name: string;
  sink: Sink;
  counters: SinkCounters;
  /** Runs the feed's expressions on an event that they failed on. */
  reroute(event: QueuedEvent): Promise<Leg | undefined>;
}

export class Delivery {
  readonly lanes: Lanes;
  private readonly backoff: Backoff;
  private readonly inFlight = new Set<Promise<void>>();
  private readonly aborting = new AbortController();
  private cancelTimer: Cancel | undefined;
  private paused = true;
  private draining = false;
  /** Lowered when the sink asks for smaller batches, and raised again slowly. */
  private batchEvents = Infinity;
  private lastSend = -Infinity;
  private lastProgress = 0;
  private roundTrip = 0;
  private heartbeat: QueuedEvent | undefined;
  /** Aborted, and replaced, whenever a batch ends. */
  private change = new AbortController();

  constructor(
    private readonly id: SinkId,
    private destination: Destination,
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    this.lanes = new Lanes(store.queue(id), (feed) => store.serves(feed), clock);
    this.backoff = new Backoff(clock);
  }

  /** Starts, or goes on with new settings. Batches in flight end as they began, since aborting could repeat them. */
  resume(destination = this.destination): void {
    const previous = this.destination.sink;
    if (previous !== destination.sink) void Promise.all(this.inFlight).then(() => previous.close?.().catch(() => {}));
    this.destination = destination;
    this.backoff.retryNow();
    this.lanes.reroute((feed) => this.routeOf(this.store.originOf(feed)));
    this.paused = false;
    this.pump();
  }

  wake(feeds: FeedId[]): void {
    for (const feed of feeds) this.lanes.offer(feed);
    this.pump();
  }

  /** Sends an event that is worth nothing later, so it is never queued. A newer one replaces it. */
  announce({ json, ...head }: NewEvent, origin: Origin): void {
    this.heartbeat = { ...head, feed: SHARED, origin, body: Buffer.from(json) };
    this.pump();
  }

  /** Resolves when the queue is empty, or has not moved for `patience`. */
  drain(patience: number, signal: AbortSignal): Promise<void> {
    const startedAt = this.clock.now();
    return this.drainUntil(() => Math.max(startedAt, this.lastProgress) + patience, signal);
  }

  /** Drains before a stop. The last batches leave in time to be answered, since one that is cut off is repeated. */
  async windDown(timeout: number): Promise<void> {
    const deadline = this.clock.now() + timeout;
    await this.drainUntil(() => deadline - Math.min(timeout / 2, 2 * this.roundTrip + LAST_BATCH_MARGIN));
    if (this.store.queue(this.id).events > 0) await atMost(this.clock, deadline - this.clock.now(), this.pause());
  }

  /** Ends early if nothing more can happen in time. */
  private async drainUntil(deadlineOf: () => number, signal?: AbortSignal): Promise<void> {
    // A batch started now would only be cut off, and then repeated.
    if (this.clock.now() >= deadlineOf()) return;
    this.draining = true;
    this.pump();
    while (this.store.queue(this.id).events > 0 && !this.paused && !signal?.aborted) {
      const deadline = deadlineOf();
      const nextTry = Math.max(this.backoff.until, this.lanes.nextOpening());
      if (this.clock.now() >= deadline || (this.inFlight.size === 0 && nextTry > deadline)) break;
      await sleep(
        this.clock,
        deadline - this.clock.now(),
        AbortSignal.any([this.change.signal, ...(signal ? [signal] : [])]),
      );
    }
    this.draining = false;
  }

  /** Starts no more batches, and resolves when those in flight have ended. */
  async pause(): Promise<void> {
    this.paused = true;
    this.cancelTimer?.();
    await Promise.all(this.inFlight);
  }

  /** Aborts what is in flight. It stays queued. */
  async close(): Promise<void> {
    this.aborting.abort();
    await this.pause();
    await this.destination.sink.close?.().catch(() => {});
  }

  private routeOf(origin: Origin): string {
    return this.destination.sink.route?.(origin) ?? "";
  }

  private pump(): void {
    this.cancelTimer?.();
    const { limits, concurrency } = this.destination.sink;
    // A failing sink gets one batch at a time.
    while (!this.paused && this.inFlight.size < (this.backoff.failing ? 1 : concurrency)) {
      const now = this.clock.now();
      const open = this.backoff.until <= now;
      const batchLimits = { events: Math.min(limits.events, this.batchEvents), bytes: limits.bytes };
      const selection = open ? this.lanes.select(batchLimits) : undefined;
      // The heartbeat goes ahead of a backlog, or a busy daemon would look dead.
      if (open && this.heartbeat && !this.draining && !(selection && this.backoff.failing)) {
        this.track(this.sendHeartbeat(this.heartbeat));
      } else if (selection && (selection.full || this.draining || Math.abs(now - this.lastSend) >= GATHER)) {
        this.lastSend = now;
        this.lanes.take(selection);
        this.track(this.deliver(selection, batchLimits).finally(() => this.lanes.release(selection)));
      } else {
        const opening = this.heartbeat && !open ? 0 : this.lanes.nextOpening();
        const due = selection ? this.lastSend + GATHER : Math.max(this.backoff.until, opening);
        if (due !== Infinity) this.cancelTimer = this.clock.after(due - now, () => this.pump());
        return;
      }
    }
  }

  private track(work: Promise<void>): void {
    const tracked = work
      // A sink's errors never get here, so this is a state that cannot be used.
      .catch((error) => {
        this.paused = true;
        this.store.database.fail(error);
      })
      .then(() => {
        this.inFlight.delete(tracked);
        this.pump();
        this.change.abort();
        this.change = new AbortController();
      });
    this.inFlight.add(tracked);
  }

  private async deliver({ route, feeds }: Selection, limits: Sink["limits"]): Promise<void> {
    const { name, counters } = this.destination;
    const peeked = await this.store.peek(this.id, feeds, limits);
    // An event whose expressions must run again goes alone.
    const unrouted = peeked.findIndex(({ kind }) => kind === "unrouted");
    const batch = unrouted < 0 ? peeked : peeked.slice(0, unrouted || 1);
    const [first] = batch;
    if (!first) return;
    const leg = unrouted === 0 ? await this.destination.reroute(first) : { json: undefined };
    let verdicts: Outcome["verdicts"];
    if (!leg) verdicts = [{ is: "delivered" }];
    else if ("failure" in leg) verdicts = [{ is: "rejected", reason: leg.failure }];
    else
      verdicts = await this.send(leg.json ? [{ ...first, kind: "entry", body: Buffer.from(leg.json) }] : batch, route);

    if (verdicts.length > 0) {
      await this.store.settle(this.id, batch, verdicts);
      this.lastProgress = this.clock.now();
    }
    const rejections = verdicts.filter((verdict) => verdict.is === "rejected");
    counters.delivered += leg ? verdicts.length - rejections.length : 0;
    counters.rejected += rejections.length;
    counters.retried += batch.length - verdicts.length;
    if (rejections[0])
      this.log.warn("events were rejected", { sink: name, count: rejections.length, reason: rejections[0].reason });
    else if (verdicts.length > 0) this.log.debug("delivered", { sink: name, events: verdicts.length });
    await this.noteTrouble();
  }

  private async sendHeartbeat(event: QueuedEvent): Promise<void> {
    this.heartbeat = undefined;
    const verdicts = await this.send([event], this.lanes.route(this.routeOf(event.origin)));
    // Trying again keeps an idle sink's error up to date.
    if (verdicts.length === 0 && this.backoff.failing) this.heartbeat ??= event;
    await this.noteTrouble();
  }

  private async noteTrouble(): Promise<void> {
    if (!this.aborting.signal.aborted)
      await this.store.noteSinkError(this.id, this.backoff.outage.reason ?? this.lanes.trouble());
  }

  /** Sends a batch, and takes the sink's answer into account for the next. */
  private async send(batch: QueuedEvent[], route: Route): Promise<Outcome["verdicts"]> {
    const { backoff, destination } = this;
    const sink = destination.name;
    const startedAt = this.clock.now();
    const { signal } = this.aborting;
    const { verdicts, hold, waitMs } = await destination.sink
      .send(batch, signal)
      .catch((error) => held("retry", explain(error)));
    if (signal.aborted) return verdicts;
    if (verdicts.length > 0) this.roundTrip = this.clock.now() - startedAt;
    if (waitMs) backoff.waitAsAsked(waitMs);

    if (hold?.is === "retry" || hold?.is === "pause") {
      backoff.fail(hold.is, startedAt);
      if (!backoff.outage.fail(hold.reason)) return verdicts;
      if (hold.is === "retry")
        this.log.warn("delivery failed; events are kept and tried again", { sink, error: hold.reason });
      else this.log.error("sink paused; events are kept, and it resumes by itself", { sink, error: hold.reason });
      return verdicts;
    }
    if (backoff.succeed(startedAt)) this.log.info("sink works again", { sink });
    if (hold?.is === "pause-route") {
      const error = `${route.name}: ${hold.reason}`;
      route.backoff.fail("pause", startedAt);
      if (route.backoff.outage.fail(error)) this.log.error("route paused; its events are kept", { sink, error });
      return verdicts;
    }
    if (route.backoff.succeed(startedAt)) this.log.info("route works again", { sink, route: route.name });
    if (!hold) this.batchEvents = Math.ceil(this.batchEvents * 1.2);
    else if (batch.length === 1) return [{ is: "rejected", reason: hold.reason }];
    else this.batchEvents = Math.ceil(batch.length / 2);
    return verdicts;
  }
}
