// The database hangs, cannot be reached, or takes a node's lease away at a bad moment.
import { afterAll, expect, test } from "bun:test";
import { project } from "../support/binary.ts";
import { afterTest, eventually } from "../support/cleanup.ts";
import { rssFeed } from "../support/feeds.ts";
import { startPostgres } from "../support/postgres.ts";
import { unusedPort } from "../support/servers.ts";
import { startProxy } from "./proxy.ts";
import { setUp, startNode } from "./support.ts";

const postgres = startPostgres();
afterAll(() => postgres.remove());

/** Makes statements on the state's rows hang: all of them, or in share mode the writes. */
async function lockRows({ url, query }, mode = "access exclusive") {
  const session = new Bun.SQL({ url, max: 1 });
  afterTest(() => session.close());
  await session.unsafe(`begin; lock feedpipe_rows in ${mode} mode`);
  const waiting = () => query("select 1 from pg_locks where not granted");
  return {
    isMet: () => eventually("a statement to hang", async () => (await waiting()).length > 0),
    release: () => session.unsafe("rollback"),
  };
}

test("a node whose answers get lost turns unready, and then goes on without a repeat", async () => {
  const { url, site, feed, hec, arrive } = await setUp(postgres);
  const proxy = await startProxy(url);
  const node = await startNode(proxy.url, feed("a") + hec.block());
  await arrive("a1");
  hec.intercept = () => proxy.mute();
  site.pages["/a"] = rssFeed("a2", "a1");
  await eventually("unready", async () => !(await node.isReady()));
  hec.intercept = undefined;
  site.pages["/a"] = rssFeed("a3", "a2", "a1");
  proxy.mend();
  await arrive("a1", "a2", "a3");
  expect(node.daemon.stderr).not.toContain("has lost its feeds");
});

test("a stop does not wait for a write that hangs", async () => {
  const { database, url, feed, hec, arrive } = await setUp(postgres);
  const node = await startNode(url, feed("a") + hec.block(), "100ms");
  await arrive("a1");
  await (await lockRows(database, "share")).isMet();
  void node.daemon.stop();
  await eventually("the exit", () => node.daemon.code === 0);
});

test("a reload that is cut short by the loss of the lease is done after joining anew", async () => {
  const { database, url, feed, hec, arrive } = await setUp(postgres);
  const node = await startNode(url, feed("a", "a", "1h") + hec.block());
  await eventually("a1 to be settled", async () => hec.entries().length && !(await node.app.status()).sinks[0].queued);
  const lock = await lockRows(database);
  node.askToReload(feed("b") + hec.block());
  await lock.isMet();
  await database.query("delete from feedpipe_nodes");
  await lock.release();
  await arrive("a1", "b1");
  expect(node.daemon.stderr).not.toContain("reload failed");
});

test("a node that has not reached its database yet is unhealthy, and stops when told to", async () => {
  const [url, listen] = [`postgres://tester@127.0.0.1:${unusedPort()}/away`, `127.0.0.1:${unusedPort()}`];
  const app = project(`state_url = "${url}"\nlisten = "${listen}"\n[[feed]]\nurl = "feed.xml"\n`);
  const daemon = app.daemon();
  await eventually("the error", () => daemon.stderr.includes("cannot use the state"));
  expect(await app.command("health")).toMatchObject({ code: 1, stderr: expect.stringContaining("waiting for") });
  expect((await daemon.stop()).code).toBe(0);
});

test("a node that loses its lease while it starts joins anew", async () => {
  const { database, url, feed, hec, arrive } = await setUp(postgres);
  const app = project(`state_url = "${url}"\n${feed("a")}${hec.block()}`);
  await app.once();
  const lock = await lockRows(database);
  const daemon = app.daemon();
  await lock.isMet();
  await database.query("delete from feedpipe_nodes; select pg_terminate_backend(pid) from pg_locks where not granted");
  await lock.release();
  await eventually("the start", () => daemon.stderr.includes("started"));
  await arrive("a1");
});
