// The one place that wires sources, store and sinks together.
import { atMost, type Cancel, every, MINUTE, SECOND } from "../base/clock.ts";
import { secureDigest } from "../base/hash.ts";
import type { Config, FeedConfig, SinkConfig } from "../config/config.ts";
import type { Services } from "../sources/source.ts";
import { rejectQueue } from "../store/rejected.ts";
import type { Sharing } from "../store/sharing.ts";
import type { Store } from "../store/store.ts";
import type { FeedId, SinkId } from "../store/tables.ts";
import { Counters } from "../telemetry/counters.ts";
import { Outage } from "../telemetry/outage.ts";
import { Delivery, type Destination } from "./delivery.ts";
import { healthEvent } from "./event.ts";
import { Poller } from "./poll.ts";
import { reroute } from "./route.ts";
import { Scheduler } from "./scheduler.ts";
import { aliveCounts } from "./status.ts";

const ALIVE_EVERY = 5 * MINUTE;
const HELD_RETRY = SECOND;
const SELF = { name: "feedpipe", url: "", host: "" };

export const openSink = ({ name, type, settings, tls }: SinkConfig, { http, clock, log }: Services, folder: string) =>
  type.open(settings, { name, tls, folder, http, clock, log });

/** What one config sets going. A reload replaces it. */
interface Generation {
  config: Config;
  feeds: Map<FeedId, FeedConfig>;
  sinkIds: Map<SinkConfig, SinkId>;
  poller: Poller;
  scheduler: Scheduler<FeedId>;
}

export class Engine {
  readonly counters = new Counters();
  private readonly deliveries = new Map<SinkId, Delivery>();
  private readonly fullQueue: Outage;
  private readonly stopping = new AbortController();
  private current: Generation | undefined;
  private cancelAlive: Cancel | undefined;
  /** In a single run: the feeds that a full queue kept from being polled. */
  private readonly held = new Set<FeedId>();
  private rebalanceWaits = false;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    readonly store: Store,
    private readonly services: Services,
    private readonly mode: "daemon" | "once",
    private readonly sharing?: Sharing,
  ) {
    this.fullQueue = new Outage(services.clock);
    store.onQueued = (sink, feed) => this.deliveries.get(sink)?.wake([feed]);
    if (sharing && mode === "daemon") sharing.onUnbalanced = () => this.rebalanceSoon();
  }

  /** Reloads and commands that change the state take turns. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => {});
    return result;
  }

  /** Starts polling and delivering by this config, in place of any earlier one. */
  configure(config: Config): Promise<void> {
    return this.inTurn(async () => {
      const { store, services } = this;
      const sinks = await Promise.all(config.sinks.map((sink) => openSink(sink, services, config.folder)));
      await this.stopPolling();
      if (this.stopping.signal.aborted) return;
      const refs = config.sinks.map(({ name, type, settings }) => ({
        name,
        url: secureDigest(`${type.type} ${type.destination(settings, config.folder)}`),
      }));
      const claimed = await (this.sharing ?? store).claim(
        config.feeds.map(({ origin }) => origin),
        refs,
        this.stopping.signal,
      );
      const feeds = new Map(config.feeds.map((feed, index) => [claimed.feedIds[index] as FeedId, feed]));
      const sinkIds = new Map(config.sinks.map((sink, index) => [sink, claimed.sinkIds[index] as SinkId]));
      services.http.closeConnections();

      const removed = [...this.deliveries].filter(([id]) => !claimed.sinkIds.includes(id));
      for (const [id] of removed) this.deliveries.delete(id);
      const closing = removed.map(([, delivery]) =>
        atMost(services.clock, config.top.drain_timeout, delivery.pause()).then(() => delivery.close()),
      );
      [...sinkIds].forEach(([sink, id], index) => {
        const destination = this.destination(sink, sinks[index] as Destination["sink"], feeds);
        const create = () => new Delivery(id, destination, store, services.clock, services.log);
        this.deliveries.getOrInsertComputed(id, create).resume(destination);
      });
      this.current = this.generation(config, feeds, sinkIds);
      this.schedule([...feeds.keys()]);
      await Promise.all(closing);
      await this.rebalance();
      if (this.mode === "daemon" && !this.cancelAlive && !this.stopping.signal.aborted) {
        this.cancelAlive = every(services.clock, ALIVE_EVERY, () => this.announceAlive());
        this.announceAlive();
      }
    });
  }

  /** For a single run: resolves when every feed has been polled, and the sinks have taken all or stopped taking. */
  async finish(): Promise<void> {
    while (this.current && !this.stopping.signal.aborted) {
      const { scheduler, poller, feeds, config } = this.current;
      await scheduler.finished();
      await this.onEachSink((delivery) => delivery.drain(config.top.drain_timeout, this.stopping.signal));
      const freed = [...this.held].filter((id) => !poller.isHeld(id, feeds.get(id) as FeedConfig));
      if (freed.length === 0 || this.stopping.signal.aborted) return;
      for (const id of freed) this.held.delete(id);
      this.schedule(freed);
    }
  }

  /** Runs the work while this feed is not being polled. Call it in turn. */
  async withoutPolling(id: FeedId, work: () => Promise<void>): Promise<void> {
    await this.endPolls([id]);
    try {
      await work();
    } finally {
      this.schedule([id]);
    }
  }

  /** Stops polling, gives the sinks `timeout` to take what is queued, and closes the store. */
  async stop(timeout: number): Promise<void> {
    const { clock, http } = this.services;
    const deadline = clock.now() + timeout;
    this.stopping.abort();
    this.cancelAlive?.();
    const polling = Promise.all([this.stopPolling(), this.turn]);
    await atMost(clock, timeout, polling);
    await this.onEachSink((delivery) => delivery.windDown(Math.max(0, deadline - clock.now())));
    const closing = Promise.all([polling, this.onEachSink((delivery) => delivery.close())]);
    // What is left now is writing down the last verdicts, which is quick unless the state is out of order.
    if (!this.store.database.trouble) await atMost(clock, 5 * SECOND, closing);
    await this.store.close();
    http.closeConnections();
  }

  private async onEachSink(work: (delivery: Delivery) => Promise<void>): Promise<void> {
    await Promise.all(this.deliveries.values().map(work));
  }

  private async stopPolling(): Promise<void> {
    const { current } = this;
    await current?.scheduler.stop();
    await current?.poller.closeSources();
  }

  private async endPolls(ids: FeedId[]): Promise<void> {
    await this.current?.scheduler.remove(ids);
    await this.current?.poller.closeSources(ids);
  }

  private rebalanceSoon(): void {
    if (this.rebalanceWaits || !this.current) return;
    this.rebalanceWaits = true;
    this.inTurn(() => {
      this.rebalanceWaits = false;
      return this.rebalance();
    }).catch(this.store.database.fail);
  }

  private async rebalance(): Promise<void> {
    const deliveries = [...this.deliveries.values()];
    if (this.mode === "daemon" && !this.stopping.signal.aborted) {
      await this.sharing?.rebalance({
        start: (feeds) => {
          this.schedule(feeds);
          for (const delivery of deliveries) delivery.wake(feeds);
        },
        stop: (feeds) => {
          for (const { lanes } of deliveries) for (const feed of feeds) lanes.withdraw(feed);
          return this.endPolls(feeds);
        },
        isBusy: (feed) => deliveries.some(({ lanes }) => lanes.isBusy(feed)),
      });
    }
    await this.rejectOrphans();
  }

  private destination(config: SinkConfig, sink: Destination["sink"], feeds: Map<FeedId, FeedConfig>): Destination {
    return {
      name: config.name,
      sink,
      counters: this.counters.sink(config.name),
      reroute: ({ body, feed }) => reroute(body.toString(), feeds.get(feed)?.block, config, this.services.log),
    };
  }

  private generation(config: Config, feeds: Generation["feeds"], sinkIds: Generation["sinkIds"]): Generation {
    const { store, counters, services } = this;
    const { concurrency, per_host: perHost, max_queue: maxQueue } = config.top;
    const poller = new Poller({ ...services, store, counters, folder: config.folder, sinkIds, maxQueue });
    const scheduler = new Scheduler<FeedId>(services.clock, { concurrency, perHost }, async (id, signal, lag) => {
      counters.onLag?.(lag);
      const result = await poller.poll(id, feeds.get(id) as FeedConfig, signal).catch((error) => {
        store.database.fail(error);
        return "aborted" as const;
      });
      if (result === "held") return this.hold(id);
      return this.mode === "once" || result === "aborted" ? undefined : store.state(id).nextPoll;
    });
    return { config, feeds, sinkIds, poller, scheduler };
  }

  private hold(id: FeedId): number | undefined {
    const reason = "a queue is above max_queue, so feeds with events waiting there are not polled";
    if (this.fullQueue.fail(reason)) this.services.log.warn(reason);
    if (this.mode === "daemon") return this.services.clock.now() + HELD_RETRY;
    this.held.add(id);
    return undefined;
  }

  private schedule(ids: FeedId[]): void {
    if (!this.current || this.stopping.signal.aborted) return;
    const { feeds, poller, scheduler } = this.current;
    const once = this.mode === "once";
    const now = this.services.clock.now();
    const jobs = ids.flatMap((id) => {
      const feed = feeds.get(id);
      if (!feed || !this.store.serves(id)) return [];
      const due = poller.dueAt(id, feed, once);
      if (!once || due <= now) return { id, host: feed.address.host, due };
      this.services.log.info("not polled: the server's Retry-After is running", { feed: feed.origin.name });
      return [];
    });
    scheduler.add(jobs);
  }

  private async rejectOrphans(): Promise<void> {
    for (const { id, ref, retired } of this.store.sinks.byId.values()) {
      const count = retired ? await rejectQueue(this.store, id, ref.name) : 0;
      if (count === 0) continue;
      this.counters.sink(ref.name).rejected += count;
      this.services.log.warn("a sink has left the config, so its queued events were rejected", {
        sink: ref.name,
        count,
      });
    }
  }

  private announceAlive(): void {
    const event = healthEvent(
      "alive",
      this.services.clock.now(),
      aliveCounts(this.store, this.counters, this.sharing?.nodeName),
    );
    for (const [sink, id] of this.current?.sinkIds ?? []) {
      if (sink.settings.health_events) this.deliveries.get(id)?.announce(event, SELF);
    }
  }
}
