// The names of feeds and sinks, when several nodes with different configs may change them at once.
import type { Origin } from "../../base/event.ts";
import { Registry, type SinkRef } from "../registry.ts";
import type { Claimed, Store } from "../store.ts";
import type { Change, FeedId } from "../tables.ts";
import type { Node, NodeConfig } from "./node.ts";

export class SharedNames {
  private own: Claimed = { feedIds: [], sinkIds: [] };
  /** The version that the store's names are of. */
  private version: number | undefined;

  constructor(
    private readonly node: Node,
    private readonly store: Store,
  ) {}

  /** Gives the config's feeds and sinks their ids, and tells the other nodes of them. */
  async claim(feedRefs: Origin[], sinkRefs: SinkRef[]): Promise<Claimed> {
    for (;;) {
      const { version } = await this.store.database.persist(() => this.node.renew());
      const { feeds, sinks } = await this.read();
      const [ofFeeds, ofSinks] = [feeds.claim(feedRefs), sinks.claim(sinkRefs)];
      const own = { feedIds: ofFeeds.ids, sinkIds: ofSinks.ids };
      if (!(await this.publish(version, [...ofFeeds.changes, ...ofSinks.changes], own))) continue;
      [this.own, this.version, this.store.feeds.byId, this.store.sinks.byId] = [
        own,
        version + 1,
        feeds.byId,
        sinks.byId,
      ];
      return own;
    }
  }

  /** Tells the other nodes that a command needs these feeds. */
  async ask(feedIds: FeedId[]): Promise<void> {
    const renew = () => this.store.database.persist(() => this.node.renew());
    while (!(await this.publish((await renew()).version, [], { feedIds, sinkIds: [] })));
  }

  /** Learns of the others' changes, and retires what no config names. If it loses a race, the version has risen. */
  async catchUp(version: number, configs: NodeConfig[]): Promise<void> {
    const { store, own } = this;
    const { feeds, sinks } =
      version === this.version ? { feeds: store.feeds.copy(), sinks: store.sinks.copy() } : await this.read();
    const named = (part: "feeds" | "sinks") =>
      new Set(configs.flatMap((config) => (config.role === "command" ? [] : config[part])));
    const changes = [...feeds.retireAllBut(named("feeds")), ...sinks.retireAllBut(named("sinks"))];
    if (changes.length > 0 && !(await this.publish(version, changes, own))) return;
    this.version = version;
    store.feeds.adopt(feeds, own.feedIds);
    store.sinks.adopt(sinks, own.sinkIds);
  }

  private async read() {
    const { database } = this.store;
    const names = { feeds: new Registry<Origin>("feed", database), sinks: new Registry<SinkRef>("sink", database) };
    await Promise.all([names.feeds.load(), names.sinks.load()]);
    return names;
  }

  private publish(version: number, changes: Change[], { feedIds, sinkIds }: Claimed): Promise<boolean> {
    return this.store.database.persist(() => this.node.publish(version, changes, { feeds: feedIds, sinks: sinkIds }));
  }
}
