import { describe, expect, test } from "bun:test";
import { MINUTE, SECOND } from "../../src/base/clock.ts";
import { numbered } from "../support/feeds.ts";
import { coded } from "./model-hec.ts";
import { feedBlock, hecBlock, Rig, startWith, UNCHANGED } from "./rig.ts";

const down = ({ hec }) => Object.assign(hec, { intercept: () => coded(503, 9) });
const up = ({ hec }) => Object.assign(hec, { intercept: () => undefined });
const QUICK = feedBlock("news", 'interval = "1s"');
/** Each fills a batch. */
const large = (count) => numbered(count).map((title) => ({ title, text: "x".repeat(500_000) }));

describe("max_queue", () => {
  const CONFIG = `max_queue = "100B"\n${QUICK}${hecBlock()}`;

  test("holds back a feed with events waiting, drops nothing, and lets go by itself", async () => {
    const rig = await startWith(["a"], down, CONFIG);
    rig.feeds.news = ["b"];
    await rig.run(MINUTE);
    expect(rig.status().feeds[0]).toMatchObject({ polls: 1, queued: 1 });
    expect(rig.logged("max_queue")).toHaveLength(1);
    up(rig);
    await rig.run(MINUTE);
    expect(rig.hec.titles()).toEqual(["a", "b"]);
  });

  test("a single run polls a held feed once the queue has drained", async () => {
    const rig = await startWith(["a"], down, CONFIG);
    await rig.kill();
    rig.feeds.news = ["b"];
    Object.assign(up(rig), { latency: () => SECOND });
    await rig.start(CONFIG, "once");
    await rig.until(rig.engine.finish());
    expect(rig.hec.titles()).toEqual(["a", "b"]);
  });
});

describe("drain_timeout", () => {
  const slow = ({ hec }) => Object.assign(hec, { latency: () => 2 * SECOND });

  test("a stop delivers what is queued", async () => {
    const rig = await startWith(large(3), slow);
    await rig.stop();
    expect(rig.sink().queued).toBe(0);
  });

  test("a stop waits no longer for a sink that hangs", async () => {
    const rig = await startWith(["a"], ({ hec }) => Object.assign(hec, { latency: () => 10 * MINUTE }));
    const before = rig.clock.now();
    await rig.stop(15 * SECOND);
    expect([rig.clock.now() - before, rig.sink().queued]).toEqual([15 * SECOND, 1]);
  });

  test("a stop with no time starts no batch", async () => {
    const rig = await startWith(large(2));
    expect(rig.sink().queued).toBe(1);
    await rig.stop(0);
    expect(rig.hec.batches).toHaveLength(1);
  });

  test("a stop in the middle of a backlog cuts no batch off, so the restart repeats nothing", async () => {
    const rig = await startWith(large(8), slow);
    await rig.stop(9 * SECOND);
    expect(rig.sink().queued).toBeWithin(1, 8);
    await rig.start(QUICK + hecBlock());
    await rig.run(MINUTE);
    expect(rig.hec.titles()).toEqual(numbered(8).toReversed());
  });

  test.each([
    ["goes on past it while the sink makes progress", slow, 0],
    ["gives up on a sink that makes none", down, 4],
  ])("a single run %s", async (_, prepare, queued) => {
    const rig = new Rig();
    rig.feeds.news = large(4);
    prepare(rig);
    await rig.start(`drain_timeout = "3s"\n${QUICK}${hecBlock()}`, "once");
    await rig.until(rig.engine.finish());
    expect(rig.sink().queued).toBe(queued);
  });
});

describe("health events", () => {
  const ofState = ({ hec }, ...states) => hec.health().filter(({ state }) => states.includes(state));

  test("failing comes once, after three failed polls, and recovered once", async () => {
    const rig = await startWith(undefined, undefined, QUICK + hecBlock(""));
    await rig.run(2 * SECOND);
    expect(ofState(rig, "failing")).toEqual([]);
    await rig.run(MINUTE);
    rig.feeds.news = ["a"];
    await rig.run(MINUTE);
    expect(ofState(rig, "failing", "recovered")).toMatchObject([
      { state: "failing", feed: { name: "news" }, error: expect.stringContaining("404") },
      { state: "recovered", feed: { name: "news" } },
    ]);
  });

  test("alive comes every five minutes, with counts, and does not pile up in an outage", async () => {
    const rig = await startWith(["a"], down, feedBlock("news") + hecBlock(""));
    await rig.run(21 * MINUTE);
    up(rig);
    await rig.run(10 * MINUTE);
    const alive = ofState(rig, "alive");
    expect(alive).toHaveLength(3);
    expect(alive.at(-1)).toMatchObject({ feeds: 1, failing_feeds: 0, delivered: 1, queued: 0 });
  });

  test("alive does not wait behind a backlog", async () => {
    const names = numbered(20, "index");
    const prepare = ({ hec, feeds }) => {
      hec.latency = () => 50 * SECOND;
      for (const name of names) feeds[name] = () => [crypto.randomUUID()];
    };
    const feeds = names.map((name) => feedBlock(name, `interval = "20s"\nindex = "${name}"`));
    const rig = await startWith([], prepare, feeds.join("") + hecBlock(""));
    await rig.run(6 * MINUTE);
    expect(ofState(rig, "alive")).toHaveLength(2);
  });

  test("health_events = false sends none", async () => {
    const rig = await startWith(undefined);
    await rig.run(30 * MINUTE);
    expect(rig.status().feeds[0].failures).toBeGreaterThan(2);
    expect(rig.hec.batches).toEqual([]);
  });
});

describe.each([
  ["a reload", (rig, toml) => rig.configure(toml)],
  ["a restart", (rig, toml) => rig.stop(0).then(() => rig.start(toml))],
])("with events queued, after %s", (_, change) => {
  async function changedTo(toml) {
    const rig = await startWith(["a"], down);
    rig.feeds.other = [];
    await change(rig, toml);
    up(rig);
    await rig.run(10 * MINUTE);
    return rig;
  }

  test("a renamed sink keeps its queue", async () => {
    const rig = await changedTo(feedBlock("news") + hecBlock(undefined, "renamed"));
    expect([rig.hec.titles(), await rig.rejected()]).toEqual([["a"], []]);
  });

  test("a sink with a new url keeps its queue", async () => {
    const rig = await changedTo(feedBlock("news") + hecBlock(undefined, "splunk", 9000));
    expect([rig.hec.titles(), rig.hec.batches.at(-1).url.port]).toEqual([["a"], "9000"]);
  });

  test("a removed sink's events are rejected, and another sink can take them", async () => {
    const rig = await changedTo(feedBlock("news") + hecBlock(undefined, "elsewhere", 9000));
    expect(await rig.rejected()).toMatchObject([
      { sink: "splunk", reason: expect.stringContaining("left the config") },
    ]);
    expect(await rig.perform({ do: "retry" })).toEqual([{ cleared: 0, left: 1 }]);
    expect(await rig.perform({ do: "retry", sink: "elsewhere" })).toEqual([{ cleared: 1, left: 0 }]);
    expect(rig.hec.titles()).toEqual(["a"]);
  });

  test("a renamed feed keeps its memory", async () => {
    const rig = await changedTo(feedBlock("news", "", "renamed") + hecBlock());
    expect(rig.hec.envelopes).toMatchObject([{ source: "renamed", event: { title: "a" } }]);
  });

  test("a removed feed's events are still delivered", async () => {
    const rig = await changedTo(feedBlock("other") + hecBlock());
    expect(rig.hec.envelopes).toMatchObject([{ source: "news", event: { title: "a" } }]);
  });
});

describe("a full disk", () => {
  test.each(["before", "after"])("that fails a write %s it lands is said once, and waited out", async (when) => {
    const rig = await startWith(["a"], undefined, QUICK + hecBlock());
    rig.life.tables.fault = () => when;
    rig.feeds.news = ["b"];
    await rig.run(10 * SECOND);
    expect(rig.logged("cannot use the state")).toEqual([expect.stringContaining("No space left")]);
    expect(rig.status().error).toContain("No space left");
    expect(rig.hec.titles()).toEqual(["a"]);
    rig.life.tables.fault = () => undefined;
    await rig.run(5 * SECOND);
    expect(rig.logged("the state works again")).toHaveLength(1);
    await rig.kill();
    await rig.start(QUICK + hecBlock());
    await rig.run(5 * SECOND);
    expect(rig.hec.titles()).toEqual(["a", "b"]);
  });

  test("does not keep a stop waiting past drain_timeout", async () => {
    const rig = await startWith(["a"], undefined, QUICK + hecBlock());
    rig.life.tables.fault = () => "before";
    await rig.run(2 * SECOND);
    const before = rig.clock.now();
    await rig.stop(SECOND);
    expect(rig.clock.now() - before).toBeLessThanOrEqual(SECOND);
  });
});

test("an unreadable record that a poll meets is reported as damage", async () => {
  const rig = await startWith(["a"], undefined, QUICK + hecBlock());
  await rig.until(rig.store.database.write([{ table: "listing", feed: 1, key: "", value: "[{" }]));
  rig.feeds.news = ["b"];
  expect(await rig.until(rig.store.database.failed.catch(String))).toContain("is damaged");
});

test.each([
  ["waits for a later write", (rig) => rig.kill(), 1],
  ["is written within a second", (rig) => rig.run(SECOND).then(() => rig.kill()), 2],
  ["is written at a stop", (rig) => rig.stop(), 2],
])("a poll that finds nothing %s", async (_, end, polls) => {
  const rig = await startWith(["a"]);
  rig.feeds.news = UNCHANGED;
  await rig.run(Date.parse(rig.status().feeds[0].next_poll) - rig.clock.now());
  expect(rig.status().feeds[0]).toMatchObject({ polls: 2, failures: 0 });
  await end(rig);
  // Without the feed, so that it is not polled again.
  await rig.start(feedBlock("other") + hecBlock());
  expect(rig.store.state(1).polls).toBe(polls);
});
