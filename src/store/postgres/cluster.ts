// Keeps this node's lease, and brings the feeds that it holds in line with its share.
import { SECOND, sleep } from "../../base/clock.ts";
import type { Origin } from "../../base/event.ts";
import type { DatabaseOptions } from "../database.ts";
import type { SinkRef } from "../registry.ts";
import type { Sharing, Worker } from "../sharing.ts";
import { type Claimed, Store } from "../store.ts";
import type { FeedId } from "../tables.ts";
import { SharedNames } from "./names.ts";
import { GRACE, type Node, type View } from "./node.ts";
import { shareOf } from "./shares.ts";
import { PostgresTables } from "./tables.ts";

const BEAT = 2 * SECOND;
/** While feeds are on their way to or from this node. */
const QUICK_BEAT = SECOND / 4;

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
    cluster.keepLease().catch((error) => cluster.store.database.fail(error));
    return cluster;
  }

  async claim(feeds: Origin[], sinks: SinkRef[]): Promise<Claimed> {
    const claimed = await this.names.claim(feeds, sinks);
    if (this.node.role !== "daemon") await this.waitFor(claimed.feedIds);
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
    if (released.length > 0) {
      store.unload(released);
      for (const feed of released) held.delete(feed);
      await store.database.persist(() => node.release(released));
    }

    const acquired = await store.database.persist(() => node.acquire([...share.difference(held)]));
    await store.load(acquired);
    for (const feed of acquired) held.add(feed);
    worker.start(acquired);

    this.isSettled = withheld.size === 0 && held.size === share.size;
    if (node.role !== "daemon" || acquired.length + released.length === 0) return;
    const counts = { taken: acquired.length, handed_over: released.length, feeds: held.size };
    this.options.log.info("this node's share changed", { node: node.name, ...counts });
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
    const leftovers = (await store.feedsWith("events")).filter((feed) => store.feeds.byId.get(feed)?.retired);
    this.share = shareOf(node.id as number, configs, leftovers);
    this.basis = view;
  }

  private async waitFor(feeds: FeedId[]): Promise<void> {
    const { clock, log } = this.options;
    for (let round = 1; ; round++) {
      await this.rebalance(NOT_WORKING);
      const missing = feeds.filter((feed) => !this.held.has(feed) || !this.share.has(feed)).length;
      if (missing === 0) return;
      if (round === (2 * BEAT) / QUICK_BEAT) log.info("waiting for other nodes to hand over feeds", { feeds: missing });
      await sleep(clock, QUICK_BEAT);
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
