import type { Clock } from "../base/clock.ts";
import type { BatchLimits } from "../base/event.ts";
import type { Queue } from "../store/queue.ts";
import type { FeedId } from "../store/tables.ts";
import { Backoff } from "./backoff.ts";

export interface Route {
  name: string;
  /** In turn order. */
  ready: Set<FeedId>;
  inFlight: number;
  backoff: Backoff;
}

export interface Selection {
  route: Route;
  feeds: FeedId[];
  full: boolean;
}

/** Which of a sink's lanes go next. A lane is in one batch at a time, which keeps its events in order. */
export class Lanes {
  private readonly routes = new Map<string, Route>();
  private readonly busy = new Set<FeedId>();
  private routeOf: (feed: FeedId) => string = () => "";

  constructor(
    private readonly queue: Queue,
    private readonly isServed: (feed: FeedId) => boolean,
    private readonly clock: Clock,
  ) {}

  /** Sorts the lanes anew, and forgets which routes were paused. */
  reroute(routeOf: (feed: FeedId) => string): void {
    this.routeOf = routeOf;
    this.routes.clear();
    for (const feed of this.queue.lanes.keys()) this.offer(feed);
  }

  route(name: string): Route {
    return this.routes.getOrInsertComputed(name, () => ({
      name,
      ready: new Set(),
      inFlight: 0,
      backoff: new Backoff(this.clock),
    }));
  }

  offer(feed: FeedId): void {
    if (this.isBusy(feed) || !this.queue.isReady(feed) || !this.isServed(feed)) return;
    this.route(this.routeOf(feed)).ready.add(feed);
  }

  withdraw(feed: FeedId): void {
    for (const { ready } of this.routes.values()) ready.delete(feed);
  }

  isBusy(feed: FeedId): boolean {
    return this.busy.has(feed);
  }

  /** When a route with events to send is next open. */
  nextOpening(): number {
    let soonest = Infinity;
    for (const route of this.routes.values()) if (this.canSend(route)) soonest = Math.min(soonest, route.backoff.until);
    return soonest;
  }

  /** Enough lanes of an open route to fill a batch, or all that it has. */
  select(limits: BatchLimits): Selection | undefined {
    const now = this.clock.now();
    const route = this.routes.values().find((one) => this.canSend(one) && one.backoff.until <= now);
    if (!route) return undefined;
    const feeds: FeedId[] = [];
    let [events, bytes] = [0, 0];
    for (const feed of route.ready) {
      const lane = this.queue.lanes.get(feed);
      feeds.push(feed);
      events += lane?.events ?? 0;
      bytes += lane?.bytes ?? 0;
      if (events >= limits.events || bytes >= limits.bytes) return { route, feeds, full: true };
    }
    return { route, feeds, full: false };
  }

  take({ route, feeds }: Selection): void {
    for (const feed of feeds) {
      route.ready.delete(feed);
      this.busy.add(feed);
    }
    route.inFlight++;
    // The route goes to the back, so that routes take turns.
    this.routes.delete(route.name);
    this.routes.set(route.name, route);
  }

  release({ route, feeds }: Selection): void {
    route.inFlight--;
    for (const feed of feeds) {
      this.busy.delete(feed);
      this.offer(feed);
    }
  }

  /** Why the first paused route with events waiting is paused. */
  trouble(): string | undefined {
    const waiting = this.routes.values().filter(({ ready, inFlight }) => ready.size + inFlight > 0);
    return waiting.map(({ backoff }) => backoff.outage.reason).find(Boolean);
  }

  private canSend({ ready, inFlight, backoff }: Route): boolean {
    return ready.size > 0 && !(backoff.failing && inFlight > 0);
  }
}
