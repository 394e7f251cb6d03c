// Keeps this node's lease, and brings the feeds that it holds in line with its share.
import { SECOND, sleep } from "../../base/clock.ts";
import { append } from "../../base/collections.ts";
import type { Origin } from "../../base/event.ts";
import type { DatabaseOptions } from "../database.ts";
import type { SinkRef } from "../registry.ts";
import type { Sharing, Worker } from "../sharing.ts";
import { type Claimed, Store } from "../store.ts";
import type { FeedId, SinkId } from "../tables.ts";
import { SharedNames } from "./names.ts";
import { GRACE, type Node, type View } from "./node.ts";
import { shareOf } from "./shares.ts";
import { PostgresTables } from "./tables.ts";

const BEAT = 2 * SECOND;
/** While feeds are on their way to or from this node. */
const QUICK_BEAT = SECOND / 4;
/** How long closing waits for a write, whose own time limit is far longer than a stop may take. */
const LAST_WRITE = 3 * SECOND;

const NOT_WORKING: Worker = { start: () => {}, stop: async () => {}, isBusy: () => false };

export class Cluster implements Sharing {
  readonly nodeName: string;
  onUnbalanced = () => {};
  private readonly names: SharedNames;
  private share = new Set<FeedId>();
  private readonly held = new Set<FeedId>();
  /** What `share` was worked out from. */
  private basis: View | undefined;
  private isSettled = true;
  private mayEvictAt = 0;

  private constructor(
    private readonly node: Node,
    readonly store: Store,
    private readonly options: DatabaseOptions,
  ) {
    this.nodeName = node.name;
    this.names = new SharedNames(node, store);
  }

  static async join(node: Node, options: DatabaseOptions): Promise<Cluster> {
    const cluster = new Cluster(node, await Store.open(new PostgresTables(node), options), options);
    // Those may be another node's.
    cluster.store.sinkErrors.clear();
    cluster.store.database.closed.addEventListener("abort", () => options.clock.after(LAST_WRITE, () => node.leave()));
    cluster.keepLease().catch((error) => cluster.store.database.fail(error));
    return cluster;
  }

  async claim(feeds: Origin[], sinks: SinkRef[], signal: AbortSignal): Promise<Claimed> {
    const claimed = await this.names.claim(feeds, sinks);
    if (this.node.role !== "daemon") await this.waitFor(claimed.feedIds, signal);
    return claimed;
  }

  /** Resolves when their owners have handed these feeds over. They go back when the store closes. */
  async borrow(feeds: FeedId[]): Promise<void> {
    await this.names.ask(feeds);
    await this.waitFor(feeds);
  }

  async rebalance(worker: Worker): Promise<void> {
    const { store, node, held } = this;
    await this.workOutShare();
    const { share } = this;
    const { withheld } = store;

    const keptAfterAll = [...withheld.intersection(share)];
    for (const feed of keptAfterAll) withheld.delete(feed);
    worker.start(keptAfterAll);

    const surplus = [...held.difference(share).difference(withheld)];
    for (const feed of surplus) withheld.add(feed);
    await worker.stop(surplus);
    // A batch that is in flight ends here, or the next owner would send it again.
    const released = [...withheld].filter((feed) => !worker.isBusy(feed));
    if (released.length > 0) await this.release(released);

    const acquired = await store.database.persist(() => node.acquire([...share.difference(held)]));
    await store.load(acquired);
    for (const feed of acquired) held.add(feed);
    worker.start(acquired);

    this.isSettled = withheld.size === 0 && held.size === share.size;
    if (node.role !== "daemon" || acquired.length + released.length === 0) return;
    const counts = { taken: acquired.length, handed_over: released.length, feeds: held.size };
    this.options.log.info("this node's share changed", { node: node.name, ...counts });
  }

  private async release(feeds: FeedId[]): Promise<void> {
    const { store } = this;
    // What was deferred must be written while the feeds are still this node's.
    await store.database.write([]);
    store.unload(feeds);
    for (const feed of feeds) this.held.delete(feed);
    // With nothing left to send, this node would never learn that the sink works again.
    for (const sink of store.sinkErrors.keys()) if (store.queue(sink).events === 0) store.sinkErrors.delete(sink);
    await store.database.persist(() => this.node.release(feeds));
    // A failover that undoes the release leaves these feeds to nobody. It then loses this write too, which shows.
    await store.database.write([]);
  }

  private async workOutShare(): Promise<void> {
    const { store, node } = this;
    let view = await this.look();
    if (this.shouldTidy(view)) {
      await store.database.persist(() => node.tidy());
      view = await this.look();
    }
    if (!this.isNews(view)) return;
    const configs = await store.database.persist(() => node.configs());
    if (node.role !== "command") await this.names.catchUp(view.version, configs);
    const leftovers = new Map<FeedId, SinkId[]>();
    for await (const { feed, sink, lane } of store.storedLanes()) {
      if (lane.events > 0 && store.feeds.byId.get(feed)?.retired) append(leftovers, feed, sink);
    }
    this.share = shareOf(node.id as number, configs, leftovers);
    this.basis = view;
  }

  private async waitFor(feeds: FeedId[], signal?: AbortSignal): Promise<void> {
    const { clock, log } = this.options;
    for (let round = 1; !signal?.aborted; round++) {
      await this.rebalance(NOT_WORKING);
      const missing = feeds.filter((feed) => !this.held.has(feed) || !this.share.has(feed)).length;
      if (missing === 0) return;
      if (round === (2 * BEAT) / QUICK_BEAT) log.info("waiting for other nodes to hand over feeds", { feeds: missing });
      await sleep(clock, QUICK_BEAT, signal);
    }
  }

  private async keepLease(): Promise<void> {
    const { closed } = this.store.database;
    for (;;) {
      await sleep(this.options.clock, this.isSettled ? BEAT : QUICK_BEAT, closed);
      if (closed.aborted) return;
      const view = await this.look();
      if (!this.isSettled || this.isNews(view) || this.shouldTidy(view)) this.onUnbalanced();
    }
  }

  private async look(): Promise<View> {
    const { clock } = this.options;
    const startedAt = clock.now();
    const view = await this.store.database.persist(() => this.node.renew(this.store.sinkErrors));
    // If this node could not reach the database, the others may not have either.
    if (clock.now() - startedAt > 2 * BEAT) this.mayEvictAt = clock.now() + GRACE;
    return view;
  }

  private isNews({ version, members }: View): boolean {
    return version !== this.basis?.version || members !== this.basis.members;
  }

  private shouldTidy({ needsTidying }: View): boolean {
    return needsTidying && this.options.clock.now() >= this.mayEvictAt;
  }
}
