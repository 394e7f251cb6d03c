// Compiled nodes on a real PostgreSQL. Leases run on the database's clock, so this takes real time.
import { expect, test } from "bun:test";
import { afterTest, eventually } from "../support/cleanup.ts";
import { numbered, rssFeed } from "../support/feeds.ts";
import { startPostgres } from "../support/postgres.ts";
import { startHec, startSite } from "../support/servers.ts";
import { startNode, untilShares } from "./support.ts";

const FEEDS = numbered(12, "f");
const LISTED = 50;

/** Each poll finds one more entry, and the oldest leave. */
function startPublisher() {
  const publisher = { counts: Object.fromEntries(FEEDS.map((name) => [name, 0])), grows: true };
  const page = (name) => () => {
    if (publisher.grows) publisher.counts[name]++;
    return new Response(rssFeed(numbered(publisher.counts[name], `${name} `).slice(-LISTED).reverse()));
  };
  return Object.assign(publisher, startSite(Object.fromEntries(FEEDS.map((name) => [`/${name}`, page(name)]))));
}

test("nodes lose nothing through a join, a kill, a freeze, a database crash and a stop", async () => {
  const postgres = startPostgres();
  afterTest(() => postgres.remove());
  const { url } = await postgres.database();
  const [publisher, hec] = [startPublisher(), startHec()];
  const feeds = FEEDS.map((name) => `[[feed]]\nname = "${name}"\nurl = "${publisher.url}/${name}"\n`);
  const start = () => startNode(url, `[defaults]\ninterval = "200ms"\n${feeds.join("")}${hec.block()}`);
  async function untilAllMove() {
    const before = { ...publisher.counts };
    const arrived = (name) => hec.entries().findLast(({ title }) => title === `${name} ${before[name] + 1}`);
    await eventually("news of every feed", async () => FEEDS.every(arrived) || Bun.sleep(100));
  }
  /** Strikes once each of the node's lanes waits for an answer, so it has written down all others. Those may come again. */
  const inDoubt = new Set();
  async function strike(node, status, signal) {
    const own = new Set(node.feedsIn(status));
    const waiting = new Set();
    const struck = Promise.withResolvers();
    hec.intercept = async (_request, envelopes) => {
      const events = envelopes.map(({ event }) => event).filter(({ feed }) => own.has(feed?.name));
      for (const { title, feed } of events) {
        inDoubt.add(title);
        waiting.add(feed.name);
      }
      if (events.length > 0) await struck.promise;
    };
    await eventually("a request for each feed", () => waiting.size === own.size);
    node.daemon.signal(signal);
    hec.intercept = undefined;
    struck.resolve();
  }

  const [a, b] = await Promise.all([start(), start()]);
  await untilShares([a, b], [6, 6]);
  await untilAllMove();
  const c = await start();
  const status = await untilShares([a, b, c], [4, 4, 4]);
  await untilAllMove();

  await strike(b, status, "SIGKILL");
  await strike(c, status, "SIGSTOP");
  await untilShares([a], [12], 29);
  await untilAllMove();
  c.daemon.signal("SIGCONT");
  await untilShares([a, c], [6, 6]);
  expect(c.daemon.stderr).toContain("has lost its feeds");
  await untilAllMove();

  postgres.stop("immediate");
  await eventually("both to be unready", async () => !(await a.isReady()) && !(await c.isReady()));
  const polls = publisher.requests.length;
  // Longer than a lease.
  await Bun.sleep(16_000);
  expect(publisher.requests.length - polls).toBeLessThanOrEqual(FEEDS.length);
  postgres.start();
  await untilAllMove();
  expect([await a.isReady(), await c.isReady()]).toEqual([true, true]);
  expect(a.daemon.stderr).not.toContain("has lost its feeds");

  expect((await a.daemon.stop()).code).toBe(0);
  await untilShares([c], [12], 8);
  await untilAllMove();
  publisher.grows = false;
  const published = FEEDS.flatMap((name) => numbered(publisher.counts[name], `${name} `));
  const byTitle = () => Map.groupBy(hec.entries(), ({ title }) => title);
  await eventually("every entry", async () => byTitle().size === published.length || Bun.sleep(100));
  expect((await c.daemon.stop()).code).toBe(0);

  expect([...byTitle().keys()].sort()).toEqual(published.sort());
  const repeated = [...byTitle()].filter(([, copies]) => copies.length > 1);
  expect(repeated.length).toBeGreaterThan(0);
  expect(repeated.filter(([title]) => !inDoubt.has(title))).toEqual([]);
  expect(repeated.filter(([, copies]) => new Set(copies.map(({ event_id }) => event_id)).size > 1)).toEqual([]);
}, 180_000);
