import { expect, test } from "bun:test";
import { HOUR, MINUTE } from "../../src/base/clock.ts";
import { nextPoll } from "../../src/pipeline/schedule.ts";
import { Scheduler } from "../../src/pipeline/scheduler.ts";
import { watch } from "../identity/harness.ts";
import { ManualClock } from "../support/clock.ts";
import { numbered, rssFeed } from "../support/feeds.ts";
import { startServer } from "../support/servers.ts";

const FEED = rssFeed("a");
const TTL = FEED.replace("<channel>", "<channel><ttl>30</ttl>");
const SERVER_TIME = { date: "Mon, 01 Jan 2001 00:00:00 GMT", "retry-after": "Mon, 01 Jan 2001 02:00:00 GMT" };

test.each([
  ["Retry-After", 429, FEED, { "retry-after": "1200" }, 'interval = "1m"', 20, 20],
  ["Retry-After by the server's clock", 503, FEED, SERVER_TIME, "", 120, 120],
  ["Retry-After, up to 6 hours", 429, FEED, { "retry-after": "999999" }, "", 360, 360],
  ["Retry-After on a feed", 200, FEED, { "retry-after": "1200" }, "", 20, 20],
  ["Retry-After on a page that is no feed", 200, "<html></html>", { "retry-after": "1200" }, "", 20, 20],
  ["max-age less the age", 200, FEED, { "cache-control": "public, max-age=1800", age: "600" }, "", 20, 25],
  ["max-age, up to an hour", 200, FEED, { "cache-control": "max-age=86400" }, "", 60, 60],
  ["ttl", 200, TTL, {}, "", 30, 35],
  ["the user's interval before any hint", 200, TTL, { "cache-control": "max-age=1800" }, 'interval = "1m"', 0.1, 1.1],
])("the next poll follows %s", async (_, status, body, headers, settings, earliest, latest) => {
  const { url } = startServer(() => new Response(body, { status, headers }));
  const feed = await watch(`proxy = false\n${settings}`, { url });
  for (const _round of ["read", "unchanged"]) {
    await feed.poll();
    expect(feed.dueIn()).toBeWithin(earliest * MINUTE, latest * MINUTE + 1);
  }
});

test("failures back off to 10 intervals or an hour, and never poll faster", () => {
  const waits = (interval) =>
    [1, 2, 3, 5, 5000].map((failures) => nextPoll("a", interval, { lastPoll: 0, failures }) / MINUTE);
  expect(waits(MINUTE)).toEqual([1, 2, 4, 10, 10]);
  expect(waits(20 * MINUTE)).toEqual([20, 40, 60, 60, 60]);
  expect(waits(2 * HOUR)).toEqual([120, 120, 120, 120, 120]);
});

test("feeds that start together spread out, and then keep the interval", () => {
  const after = (name, lastPoll) => nextPoll(name, 10 * MINUTE, { lastPoll, failures: 0 });
  const byMinute = Map.groupBy(numbered(1000), (name) => Math.floor(after(name, 0) / MINUTE));
  expect([...byMinute.values()].map(({ length }) => length > 60 && length < 140)).toEqual(Array(10).fill(true));
  expect(after("a", after("a", 0) + 50) - after("a", 0)).toBe(10 * MINUTE);
});

test("a busy host keeps to per_host, and holds up no other", async () => {
  const [clock, waves] = [new ManualClock(0), []];
  const scheduler = new Scheduler(clock, { concurrency: 3, perHost: 2 }, (id) => {
    waves[clock.now()] = [...(waves[clock.now()] ?? []), id];
    return new Promise((resolve) => clock.after(1, resolve));
  });
  scheduler.add(["a1", "a2", "a3", "a4", "a5", "b1", "c1"].map((id) => ({ id, host: id[0], due: 0 })));
  await clock.advance(5);
  await scheduler.finished();
  expect(waves).toEqual([["a1", "a2", "b1"], ["a3", "a4", "c1"], ["a5"]]);
});
