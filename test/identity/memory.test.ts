import { expect, spyOn, test } from "bun:test";
import { DAY } from "../../src/base/clock.ts";
import { afterTest } from "../support/cleanup.ts";
import { rssFeed } from "../support/feeds.ts";
import { watch } from "./harness.ts";

const dated = (...days) => days.map((day) => ({ title: `d${day}`, date: `2026-05-0${day}T08:00:00Z` }));
const flags = (events) => events.map(({ title, backfill }) => [title, backfill]);

test.each([
  ['"all"', ["d1", "d2", "d3"]],
  ["2", ["d2", "d3"]],
  ['"none"', []],
])("backfill = %s goes oldest first, and the rest counts as seen", async (setting, titles) => {
  const feed = await watch(`backfill = ${setting}`);
  expect(flags(await feed.serve(rssFeed(dated(2, 3, 1))))).toEqual(titles.map((title) => [title, true]));
  expect(flags(await feed.serve(rssFeed(dated(4, 2, 3, 1))))).toEqual([["d4", false]]);
});

test("a failed poll does not end the backfill, but an empty feed does", async () => {
  const [failed, empty] = [await watch('backfill = "none"'), await watch('backfill = "none"')];
  await failed.serve("<html></html>");
  await empty.list();
  expect([await failed.list("a"), await empty.list("a")]).toEqual([[], ["new a"]]);
});

test("a first document that breaks off gives backfill, and the rest follows once", async () => {
  const feed = await watch();
  expect(flags(await feed.serve(rssFeed(dated(2, 1)).slice(0, -60)))).toEqual([["d2", true]]);
  expect(feed.state().error).toContain("breaks off");
  expect(Object.fromEntries(flags(await feed.serve(rssFeed(dated(3, 2, 1)))))).toEqual({ d1: true, d3: false });
});

test("forget sends all again, whatever backfill says", async () => {
  const feed = await watch('backfill = "none"');
  await feed.list("a");
  await feed.forget();
  expect(await feed.list("a")).toEqual(["new a"]);
});

test.each([
  [9, []],
  [11, ["new gone"]],
])("with 10 days of retention, an entry that returns after %d gives %j", async (days, sent) => {
  const feed = await watch('retention = "10d"');
  await feed.list("gone", "kept");
  feed.clock.time += 100 * DAY;
  await feed.list("kept");
  feed.clock.time += days * DAY;
  expect(await feed.list("gone", "kept")).toEqual(sent);
});

test("expired marks leave the store", async () => {
  const feed = await watch('retention = "10d"');
  await feed.list("gone", "kept");
  await feed.list("kept");
  expect(await feed.filed()).not.toEqual([]);
  feed.clock.time += 11 * DAY;
  await feed.list("fresh", "kept");
  expect(await feed.filed()).toEqual([]);
});

test("state follows a renamed feed, and a moved one", async () => {
  const feed = await watch('name = "old"');
  const [first] = await feed.serve(rssFeed("a"));
  await feed.configure('name = "new"');
  expect(await feed.list("b", "a")).toEqual(["new b"]);
  await feed.configure('name = "new"', "moved.xml");
  const events = await feed.serve(rssFeed("b", { title: "a", text: "edited" }));
  expect(events).toMatchObject([{ change: "updated", entry_key: first.entry_key }]);
  await feed.configure('name = "other"', "other.xml");
  expect(await feed.list("a")).toEqual(["new a"]);
});

test("an entry that is served as before is not parsed again", async () => {
  const feed = await watch();
  await feed.list("kept", "edited");
  const parse = spyOn(Bun.XML, "parse");
  afterTest(() => parse.mockRestore());
  expect(await feed.list("fresh", "kept", { title: "edited", text: "other" })).toEqual(["updated edited", "new fresh"]);
  expect(parse.mock.calls.join().match(/(?<=<title>)(?:fresh|kept|edited)/g)).toEqual(["fresh", "edited"]);
});
