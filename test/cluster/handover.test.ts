import { afterAll, expect, test } from "bun:test";
import { project, start } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { startPostgres } from "../support/postgres.ts";
import { startHec } from "../support/servers.ts";
import { busy, setUp, startNode, untilShares } from "./support.ts";

const postgres = startPostgres();
afterAll(() => postgres.remove());

test("a removed feed's events go to a node that knows their sink", async () => {
  const { url, feed, hec, arrive } = await setUp(postgres);
  await startNode(url, feed("a") + startHec().block("", "other"));
  hec.intercept = busy;
  const node = await startNode(url, feed("b") + hec.block());
  await eventually("b1", async () => (await node.app.status()).sinks[1].queued === 1);
  await node.reload(feed("c") + hec.block());
  hec.intercept = undefined;
  await arrive("b1", "c1");
});

test.each([
  ["forget", (file) => ["forget", file, "a"], 130],
  ["--once", (file) => [file, "--once"], 0],
])("an interrupted %s gives up its claim at once", async (_name, argsFor, code) => {
  const { database, url, feed, hec } = await setUp(postgres);
  const owner = await startNode(url, feed("a") + hec.block(), "1m");
  owner.daemon.signal("SIGSTOP");
  await database.query("update feedpipe_nodes set expires = 'infinity'");
  const run = start(argsFor(owner.app.file));
  await eventually("the claim", async () => (await database.query("select from feedpipe_configs")).length === 2);
  void run.stop("SIGINT");
  await eventually("the exit", () => run.code !== undefined, 10);
  expect([run.code, (await database.query("select from feedpipe_nodes")).length]).toEqual([code, 1]);
});

test("single runs that start together take turns", async () => {
  const { url, feed, hec, arrive } = await setUp(postgres);
  const app = project(`state_url = "${url}"\n${feed("a")}${feed("b")}${hec.block()}`);
  expect(await Promise.all([app.once(), app.once(), app.once()])).toMatchObject([
    { code: 0 },
    { code: 0 },
    { code: 0 },
  ]);
  await arrive("a1", "b1");
});

test("a sink's error does not outlive the events that met it", async () => {
  const { url, feed, hec } = await setUp(postgres);
  const sink = hec.block("health_events = false");
  const app = project(`state_url = "${url}"\ndrain_timeout = "2s"\n${feed("a")}${sink}`);
  const error = async () => (await app.status()).sinks[0].error;
  hec.intercept = busy;
  const node = await startNode(url, feed("a") + sink, "100ms");
  await eventually("the error", error);
  await node.daemon.stop();
  expect(await error()).toContain("Server is busy");
  hec.intercept = undefined;
  expect((await app.once()).code).toBe(0);
  expect(await error()).toBeNull();

  hec.intercept = busy;
  const first = await startNode(url, feed("b") + sink);
  await eventually("the error", error);
  const second = await startNode(url, feed("b") + feed("c") + sink);
  await first.reload(feed("a") + sink);
  await untilShares([first, second], [1, 2]);
  hec.intercept = undefined;
  await eventually("no error", async () => (await error()) === null);
});

test("a numbered write follows a handover, so that a failover cannot undo it unnoticed", async () => {
  const { database, url, site, feed, hec } = await setUp(postgres);
  const idle = (name) => feed(name, name, "1h");
  const node = await startNode(url, idle("a") + idle("b") + hec.block());
  await eventually("both polls", () => site.requests.length === 2 && hec.entries().length === 2);
  await eventually("an empty queue", async () => (await node.app.status()).sinks[0].queued === 0);
  const writes = async () => Number((await database.query("select writes from feedpipe_fences"))[0].writes);
  const before = await writes();
  await node.reload(idle("a") + hec.block());
  expect(await writes()).toBeGreaterThan(before);
});
