// Which node should hold which feed. Every node works this out alike. While their views differ, the leases decide.
import { append } from "../../base/collections.ts";
import type { FeedId, SinkId } from "../tables.ts";
import type { NodeConfig } from "./node.ts";

interface Candidate {
  node: number;
  fairShare: number;
  load: number;
}

/** Rendezvous hashing, so that few feeds move when a node comes or goes, with a bound that keeps shares even. */
function spread(daemons: NodeConfig[]): Map<FeedId, number> {
  const candidatesOf = new Map<FeedId, Candidate[]>();
  for (const { node, feeds } of daemons) {
    const candidate = { node, fairShare: 1e-6, load: 0 };
    for (const feed of feeds) append(candidatesOf, feed, candidate);
  }
  for (const candidates of candidatesOf.values()) for (const one of candidates) one.fairShare += 1 / candidates.length;

  const owners = new Map<FeedId, number>();
  const room = ({ fairShare, load }: Candidate) => fairShare - load;
  for (const [feed, candidates] of [...candidatesOf].sort(([a, few], [b, more]) => few.length - more.length || a - b)) {
    const score = (one: Candidate) => (room(one) >= 1 ? 1 + Bun.hash.xxHash32(String(feed), one.node) : room(one));
    const best = candidates.reduce((leader, one) => (score(one) > score(leader) ? one : leader));
    best.load++;
    owners.set(feed, best.node);
  }
  return owners;
}

/** `configs` are in the order of joining. `leftovers` are feeds that no config names, with the sinks that they owe events. */
export function shareOf(node: number, configs: NodeConfig[], leftovers: Map<FeedId, SinkId[]>): Set<FeedId> {
  const live = configs.filter(({ isLive }) => isLive);
  const daemons = live.filter(({ role }) => role === "daemon");
  const owners = spread(daemons);
  const sweepers = [...daemons, ...live.filter(({ role }) => role === "once")];
  for (const [feed, sinks] of leftovers) {
    const known = (sweeper: NodeConfig) => sinks.filter((sink) => sweeper.sinks.includes(sink)).length;
    const [best] = sweepers.toSorted((a, b) => known(b) - known(a));
    if (best) owners.set(feed, best.node);
  }
  for (const borrower of live.filter(({ role }) => role !== "daemon").reverse()) {
    for (const feed of borrower.feeds) owners.set(feed, borrower.node);
  }
  return new Set(owners.keys().filter((feed) => owners.get(feed) === node));
}
