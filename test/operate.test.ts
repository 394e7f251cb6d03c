import { expect, test } from "bun:test";
import { chownSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { relativeTime, renderTable } from "../src/cli/table.ts";
import { Health } from "../src/pipeline/health.ts";
import { createMetrics, MAX_FEED_SERIES } from "../src/pipeline/metrics.ts";
import { LevelTables } from "../src/store/level.ts";
import { Store } from "../src/store/store.ts";
import { Counters } from "../src/telemetry/counters.ts";
import { BINARY, project, ROOT, start } from "./support/binary.ts";
import { afterTest, eventually, tempFolder } from "./support/cleanup.ts";
import { ManualClock } from "./support/clock.ts";
import { numbered, rssFeed, titlesOf } from "./support/feeds.ts";
import { servicesWith } from "./support/pipeline.ts";
import { hecReply, startHec, startSite, unusedPort } from "./support/servers.ts";

const feedBlock = (site, name, keys = "") =>
  `[[feed]]\nname = "${name}"\nurl = "${site.url}/${name}"\ninterval = "100ms"\n${keys}\n`;

test("preview ignores backfill, leaves no state, and names the nearest feed", async () => {
  const site = startSite({ "/news": rssFeed("A", "B") });
  const app = project(feedBlock(site, "news", 'backfill = "none"'));
  expect(titlesOf((await app.command("preview", "--feed", "news")).events())).toEqual(["A", "B"]);
  expect(await app.command("preview", "--feed", "new")).toMatchObject({
    code: 64,
    stderr: expect.stringContaining('"news"'),
  });
  expect(await start(["preview", `${site.url}/gone?$filter=a`]).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("404"),
  });
  expect([site.requests.at(-1).path, readdirSync(app.folder)]).toEqual(["/gone?$filter=a", ["config.toml"]]);
});

test("preview ends quietly when its reader goes away", () => {
  const app = project("");
  app.write("big.xml", rssFeed(numbered(3000)));
  const { stderr, stdout } = Bun.spawnSync([
    "bash",
    "-c",
    '"$0" preview "$1" | head -c 1; echo "${PIPESTATUS[0]}"',
    BINARY,
    join(app.folder, "big.xml"),
  ]);
  expect([stdout.toString(), stderr.toString()]).toEqual(["{0\n", ""]);
});

test("check --connect reports each feed and sink, and sends nothing", async () => {
  const [site, hec] = [startSite({ "/a": rssFeed("A") }), startHec()];
  const { code, stdout } = await project(feedBlock(site, "a") + feedBlock(site, "b") + hec.block()).command(
    "check",
    "--connect",
  );
  expect(stdout.trim().split("\n").slice(1).sort()).toEqual([
    "FAIL feed b: HTTP 404 Not Found",
    "ok   feed a: read 1 item",
    "ok   sink splunk: ready",
  ]);
  expect([code, hec.envelopes]).toEqual([1, []]);
});

test("check --connect reports a limit that is passed inside an entry", async () => {
  const app = project('[[feed]]\nurl = "feed.xml"');
  app.write("feed.xml", rssFeed("A").replace("</item>", `${"<a>".repeat(300)}${"</a>".repeat(300)}</item>`));
  expect(await app.command("check", "--connect")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("nesting limit"),
  });
});

test("check --connect still fails when nobody reads its output", async () => {
  const app = project(feedBlock(startSite(), "gone"));
  // The wait lets the reader end before the first line is written.
  const check = Bun.spawn(["bash", "-c", 'exec > >(true); wait $!; "$0" check "$1" --connect', BINARY, app.file]);
  expect(await check.exited).toBe(1);
});

test("status needs a state but no secret, and puts failing feeds first", async () => {
  const site = startSite({ "/a": rssFeed("A") });
  const app = project(feedBlock(site, "a", 'password = "${PASSWORD}"') + feedBlock(site, "b"), {
    PASSWORD: "open-sesame",
  });
  expect(await app.command("status")).toMatchObject({ code: 1, stderr: expect.stringContaining("no state") });
  expect(existsSync(join(app.folder, "config.state"))).toBe(false);
  await app.once();
  const { stdout } = await start(["status", app.file]).exited;
  expect(stdout).toMatch(/^FEED .*\nb +never .*HTTP 404 Not Found\na +\ds ago /);
});

test("tables align wide characters and defuse control ones", () => {
  expect(
    renderTable(
      ["NAME", "N", "ERROR"],
      [
        ["日本", 10, ""],
        ["a", 2, "\x1b[2J"],
      ],
      0,
    ),
  ).toBe("NAME   N  ERROR\n日本  10\na      2  \\u001b[2J\n");
  expect([relativeTime(0, 90_000), relativeTime(600_000, 0), relativeTime(0, 3 * 86_400_000)]).toEqual([
    "90s ago",
    "in 10m",
    "3d ago",
  ]);
});

test("on a terminal, long names and errors leave the columns aligned", async () => {
  const [site, name] = [startSite({ "/a": rssFeed("A") }), "https://example.org/a/long/path/to/releases.atom"];
  const app = project(`${feedBlock(site, "a")}[[feed]]\nname = "${name}"\nurl = "${site.url}/gone"`);
  await app.once();
  const onScreen = async (env) => {
    let shown = "";
    const closed = Promise.withResolvers();
    const data = (_, bytes) => {
      shown += Buffer.from(bytes);
    };
    Bun.spawn([BINARY, "status", app.file], { env, terminal: { cols: 80, data, exit: closed.resolve } });
    await closed.promise;
    return shown;
  };
  expect(await onScreen({})).toContain("\x1b[31mHTTP 404");
  expect((await onScreen({ NO_COLOR: "1" })).split("\r\n").slice(0, 5)).toEqual([
    "FEED            LAST SUCCESS  NEXT POLL  POLLS  ENTRIES  QUEUED  REJECTED  ERROR",
    name,
    expect.stringMatching(/^ {16}never {9}in /),
    "  HTTP 404 Not Found",
    expect.stringMatching(/^a {15}\d+s ago /),
  ]);
});

test("forget makes a running daemon send the feed again at once", async () => {
  const site = startSite({ "/a": rssFeed("A") });
  const app = project(`[[feed]]\nname = "a"\nurl = "${site.url}/a"\nbackfill = "none"`);
  const daemon = app.daemon();
  await eventually(
    "the first poll",
    async () => daemon.stderr.includes("started") && (await app.status()).feeds[0].polls === 1,
  );
  expect((await app.command("forget", "a")).code).toBe(0);
  await eventually("A", () => daemon.stdout.includes('"A"'));
});

test("reloads in the middle of deliveries lose and repeat nothing", async () => {
  let count = 0;
  const page = () => new Response(rssFeed(numbered(Math.min(++count, 40))));
  const [site, hec] = [startSite({ "/a": page, "/b": rssFeed("B") }), startHec()];
  hec.intercept = () => Bun.sleep(30);
  const app = project(feedBlock(site, "a") + hec.block());
  const daemon = app.daemon();
  await eventually("the start", () => daemon.stderr.includes("started"));
  for (let round = 1; count < 40; round++) {
    app.configure(feedBlock(site, "a") + (round % 2 ? feedBlock(site, "b") : "") + hec.block("", `name${round}`));
    daemon.signal("SIGHUP");
    await eventually("the reload", () => daemon.stderr.split("reloaded").length > round);
    count += 3;
    const before = count;
    await eventually("a poll", () => count > before);
  }
  await eventually("every entry", () => hec.entries().length >= 41);
  expect((await daemon.stop()).code).toBe(0);
  expect(titlesOf(hec.entries())).toEqual(["B", ...numbered(40)].sort());
});

test("a sink that is down shows in the metrics, and leaves the checks at 200", async () => {
  const [site, hec, port] = [startSite({ "/a": rssFeed("A") }), startHec(), unusedPort()];
  hec.intercept = () => hecReply(503, 9, "Server is busy");
  const app = project(`drain_timeout = "0s"\nlisten = "127.0.0.1:${port}"\n${feedBlock(site, "a")}${hec.block()}`);
  expect((await app.command("health")).code).toBe(1);
  const daemon = app.daemon();
  const get = (path, options) => fetch(`http://127.0.0.1:${port}${path}`, options);
  await eventually("the start", () => daemon.stderr.includes("started"));
  await eventually("the outage", async () =>
    /sink_up\{sink="splunk"\} 0[\s\S]*queue_events\{sink="splunk"\} 1/.test(await (await get("/metrics")).text()),
  );
  const replies = await Promise.all([
    get("/healthz"),
    get("/readyz"),
    get("/other"),
    get("/metrics", { method: "POST" }),
  ]);
  expect([...replies.map(({ status }) => status), (await app.command("health")).code]).toEqual([200, 200, 404, 405, 0]);

  const metrics = await (await get("/metrics")).text();
  for (const [name] of readFileSync(join(ROOT, "deploy/prometheus/alerts.yml"), "utf8").matchAll(/feedpipe_\w+/g)) {
    expect(metrics).toMatch(new RegExp(`^${name}[ {]`, "m"));
  }
});

test("a reload moves the listener, and leaves it where it was if the new port is taken", async () => {
  const [site, first, second] = [startSite({ "/a": rssFeed() }), unusedPort(), unusedPort()];
  const on = (port) => `listen = "127.0.0.1:${port}"\n${feedBlock(site, "a")}`;
  const answers = (port) =>
    fetch(`http://127.0.0.1:${port}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    );
  const app = project(on(first));
  const daemon = app.daemon();
  await eventually("the start", () => answers(first));
  app.configure(on(site.port));
  daemon.signal("SIGHUP");
  await eventually("the refusal", () => daemon.stderr.includes("cannot listen"));
  expect(await answers(first)).toBe(true);
  app.configure(on(second));
  daemon.signal("SIGHUP");
  await eventually("the reload", () => daemon.stderr.includes("reloaded"));
  expect([await answers(first), await answers(second)]).toEqual([false, true]);
});

test("health gives up on a daemon that does not answer", async () => {
  const app = project(feedBlock(startSite({ "/a": rssFeed() }), "a"));
  const daemon = app.daemon();
  await eventually("the start", () => daemon.stderr.includes("started"));
  expect((await app.command("health")).code).toBe(0);
  daemon.signal("SIGSTOP");
  expect(await app.command("health")).toMatchObject({ code: 1, stderr: expect.stringContaining("does not answer") });
});

async function storeWithFeeds(count, clock, state) {
  const store = await Store.open(new LevelTables(tempFolder(), true), { ...servicesWith(clock), patience: 0 });
  afterTest(() => store.close());
  const { feedIds } = await store.claim(
    numbered(count).map((name) => ({ name, url: name, host: "" })),
    [],
  );
  await Promise.all(
    feedIds.map((id) => store.commit(id, { state: { polls: 1, entries: 0, failures: 0, ...state(id) } })),
  );
  return store;
}

test("the number of series is bounded, and keeps the stalest feeds", async () => {
  const clock = new ManualClock();
  const store = await storeWithFeeds(MAX_FEED_SERIES * 3, clock, (id) => ({ lastSuccess: 1e9 - id }));
  const text = await createMetrics(store, new Counters(), () => clock.now()).metrics();
  expect(text.match(/^feedpipe_feed_last_success/gm)).toHaveLength(MAX_FEED_SERIES);
  expect(text).toContain(`feed="entry ${MAX_FEED_SERIES * 3 - 1}"`);
});

test("health fails when polls are overdue and none begins", async () => {
  const [clock, counters] = [new ManualClock(), new Counters()];
  const health = new Health(await storeWithFeeds(1, clock, () => ({ nextPoll: clock.now() })), counters, clock);
  const pass = async (minutes) => {
    for (let step = 0; step < minutes * 4; step++) {
      await clock.advance(15_000);
      await health.store.database.write([]);
    }
  };
  await pass(32);
  expect(health.problem()).toMatch(/overdue/);
  counters.onLag(0);
  await pass(1);
  expect(health.problem()).toBeUndefined();
});

test("systemd hears of start, watchdog, reload and stop", async () => {
  const socket = join(tempFolder(), "notify");
  const receive =
    "import socket,sys\ns=socket.socket(socket.AF_UNIX,socket.SOCK_DGRAM)\ns.bind(sys.argv[1])\nwhile True: print(s.recv(4096).decode(),flush=True)";
  const listener = Bun.spawn(["python3", "-c", receive, socket]);
  afterTest(() => listener.kill());
  let heard = "";
  const write = (bytes) => {
    heard += Buffer.from(bytes);
  };
  void listener.stdout.pipeTo(new WritableStream({ write }));
  await eventually("the socket", () => existsSync(socket));
  const config = feedBlock(startSite({ "/a": rssFeed() }), "a");
  const app = project(config, { NOTIFY_SOCKET: socket, WATCHDOG_USEC: "150000" });
  const daemon = app.daemon();
  await eventually("the watchdog", () => /READY=1[\s\S]*WATCHDOG=1/.test(heard));
  app.configure("not TOML");
  daemon.signal("SIGHUP");
  await eventually("the failure to stay on show", () => heard.includes("WATCHDOG=1\nSTATUS=reload failed"));
  app.configure(config);
  daemon.signal("SIGHUP");
  await eventually("the reload", () => /reload failed[\s\S]*RELOADING=1[\s\S]*READY=1\nSTATUS=1 feed/.test(heard));
  await daemon.stop();
  await eventually("the stop", () => heard.includes("STOPPING=1"));
  expect(heard).toContain("STATUS=1 feed, 1 sink");
});

test("status leaves the state's files with their owner", async () => {
  const app = project(feedBlock(startSite({ "/a": rssFeed("A") }), "a"));
  await app.once();
  const state = join(app.folder, "config.state");
  const owner = process.getuid() || 61234;
  const files = () => ["", ...readdirSync(state, { recursive: true })].map((name) => join(state, name));
  for (const file of files()) chownSync(file, owner, process.getgid());
  expect((await app.command("status")).code).toBe(0);
  expect(new Set(files().map((file) => statSync(file).uid))).toEqual(new Set([owner]));
});
