import { afterAll, expect, test } from "bun:test";
import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { rssFeed, titlesOf } from "../support/feeds.ts";
import { PASSWORD, startPostgres } from "../support/postgres.ts";
import { hecReply, startHec } from "../support/servers.ts";
import { busy, setUp, startNode, untilShares } from "./support.ts";

const postgres = startPostgres();
afterAll(() => postgres.remove());

test("rejected, forget, status and --once cover every node's feeds", async () => {
  const { url, site, feed, hec, arrive } = await setUp(postgres);
  const toml = feed("a") + feed("b") + hec.block("health_events = false");
  hec.intercept = () => hecReply(400, 6, "Invalid data format", { "invalid-event-number": 0 });
  const nodes = [await startNode(url, toml), await startNode(url, toml)];
  await untilShares(nodes, [1, 1]);
  const { app } = nodes[0];
  const rejected = async () => titlesOf((await app.command("rejected")).events().map(({ event }) => event));
  await eventually("both rejections", async () => Bun.deepEquals(await rejected(), ["a1", "b1"]));
  hec.intercept = undefined;
  expect((await app.command("rejected", "--retry")).stdout).toBe("queued 2 events\n");
  await arrive("a1", "b1");
  expect((await app.command("forget", "b")).code).toBe(0);
  await arrive("a1", "b1", "b1");
  expect(await app.once()).toMatchObject({ code: 0, stderr: expect.stringContaining("polled=2") });

  hec.intercept = busy;
  site.pages["/a"] = rssFeed("a2");
  await untilShares(nodes, [1, 1]);
  await eventually("the error", async () => (await app.status()).sinks[0].error?.includes("Server is busy"));
  expect((await app.command("status")).stdout).toMatch(/OWNER[\s\S]*splunk +1 [\s\S]*NODE/);
});

test("a rolling change of feeds and sinks rejects nothing and repeats nothing", async () => {
  const { database, url, site, feed, hec, arrive } = await setUp(postgres);
  const extra = startHec();
  const before = feed("a") + feed("b") + hec.block();
  const after = feed("a", "renamed") + feed("c") + hec.block("", "indexer") + extra.block("", "extra");
  const [first, second] = [await startNode(url, before), await startNode(url, before)];
  await arrive("a1", "b1");

  [hec.intercept, extra.intercept] = [busy, busy];
  site.pages["/b"] = rssFeed("b2");
  const queued = async () => (await first.app.status()).sinks.map((sink) => sink.queued);
  await first.reload(after);
  await eventually("b2 and c1", async () => Bun.deepEquals(await queued(), [2, 1]));
  await eventually("each feed to be on a node that names it", async () => {
    const status = await first.app.status();
    return first.feedsIn(status).includes("c") && second.feedsIn(status).includes("b");
  });

  // For a while, no running node knows the sink "extra".
  await first.daemon.stop();
  await untilShares([second], [2]);
  await second.reload(after);
  [hec.intercept, extra.intercept] = [undefined, undefined];
  await arrive("a1", "b1", "b2", "c1");
  await eventually("the extra sink", () => titlesOf(extra.entries()).includes("c1"));
  expect((await second.app.command("rejected")).stdout).toBe("");

  // A sink that no config names any more has left.
  extra.intercept = busy;
  site.pages["/c"] = rssFeed("c2");
  await arrive("a1", "b1", "b2", "c1", "c2");
  await second.reload(feed("c") + hec.block("", "indexer"));
  await database.query("update feedpipe_configs set seen = now() - interval '11 minutes'");
  await eventually("the rejection", () => second.daemon.stderr.includes("a sink has left the config"));
  expect((await second.app.command("rejected")).events()).toMatchObject([{ sink: "extra", event: { title: "c2" } }]);
});

test("migrate moves memory, queue and rejected list, and neither state can be used by mistake", async () => {
  const { url, site, feed, hec, arrive } = await setUp(postgres);
  const toml = `drain_timeout = "300ms"\n${feed("a")}${feed("b")}filter = "$error('no')"\n${hec.block()}`;
  const app = project(toml);
  await app.once();
  site.pages["/a"] = rssFeed("a2", "a1");
  hec.intercept = busy;
  expect((await app.once()).code).toBe(75);
  hec.intercept = undefined;

  app.configure(`state_url = "${url}"\n${toml}`);
  expect(await app.once()).toMatchObject({ code: 78, stderr: expect.stringContaining("feedpipe migrate") });
  expect(await app.command("migrate")).toMatchObject({ code: 0, stdout: expect.stringContaining("2 feeds") });
  expect((await app.once()).code).toBe(0);
  await arrive("a1", "a2");
  expect((await app.command("rejected")).events()).toMatchObject([{ event: { title: "b1" } }]);

  app.configure(toml);
  expect(await app.once()).toMatchObject({ code: 78, stderr: expect.stringContaining("has moved to") });
  const other = project(toml);
  await other.once();
  other.configure(`state_url = "${url}"\n${toml}`);
  expect(await other.command("migrate")).toMatchObject({ code: 1, stderr: expect.stringContaining("already") });
});

test("the password may come from PGPASSWORD, and status needs no other secret", async () => {
  const { url, feed, hec } = await setUp(postgres);
  const toml = `state_url = "\${STATE_URL}"\nlog_level = "debug"\n${feed("a")}`;
  const app = project(toml + hec.block(), { STATE_URL: url.replace(`:${PASSWORD}`, ""), PGPASSWORD: PASSWORD });
  const run = await app.once();
  expect(run.code).toBe(0);
  expect(run.stderr).not.toContain(PASSWORD);
  app.configure(toml + hec.block().replace(hec.token, `\${UNSET}`));
  expect((await app.status()).feeds).toMatchObject([{ name: "a", entries: 1 }]);
});

test.each(["4711#hush", "4711/hush", "4711%zhush"])("the raw password %s is refused", async (password) => {
  const app = project(`state_url = "postgres://tester:${password}@127.0.0.1/db"\n[[feed]]\nurl = "feed.xml"\n`);
  const run = await app.command("check");
  expect(run).toMatchObject({ code: 78, stderr: expect.stringContaining("percent-encoded") });
  expect(run.stderr).not.toContain("hush");
});

test("a wrong login or an unused database is said clearly, without the password", async () => {
  const { url, feed } = await setUp(postgres);
  const app = project(`state_url = "${url}"\n${feed("a")}`);
  expect(await app.command("status")).toMatchObject({ code: 1, stderr: expect.stringContaining("there is no state") });
  app.configure(`state_url = "${url.replace(PASSWORD, "wrong-password")}"\n${feed("a")}`);
  const run = await app.daemon().exited;
  expect(run).toMatchObject({ code: 78, stderr: expect.stringContaining("authentication failed") });
  expect(run.stderr).not.toContain("wrong-password");
  expect((await app.command("check", "--connect")).stdout).toContain("FAIL state");
});
