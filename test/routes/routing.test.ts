import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { rssFeed, titlesOf } from "../support/feeds.ts";
import { jsonLines, startHec, startServer, unusedPort } from "../support/servers.ts";

const feed = (name, keys = "") => `[[feed]]\nname = "${name}"\nurl = "${name}.xml"\ninterval = "100ms"\n${keys}\n`;
const file = (name, keys = "") => `[sink.${name}]\ntype = "file"\npath = "${name}.jsonl"\n${keys}\n`;

function titlesIn(app, sink) {
  const path = join(app.folder, `${sink}.jsonl`);
  return existsSync(path) ? titlesOf(jsonLines(readFileSync(path, "utf8"))) : [];
}

test("sinks, when and backfill choose, and when sees what transform set", async () => {
  const feeds = feed("a", `transform = '{"urgent": $contains(title, "!")}'`) + feed("b", 'sinks = ["all"]');
  const app = project(feeds + file("all") + file("urgent", 'when = "urgent"') + file("fresh", "backfill = false"));
  app.write("a.xml", rssFeed("a1!", "a2"));
  app.write("b.xml", rssFeed("b1!"));
  await app.once();
  app.write("a.xml", rssFeed("a3", "a1!", "a2"));
  await app.once();
  expect(["all", "urgent", "fresh"].map((sink) => titlesIn(app, sink))).toEqual([
    ["a1!", "a2", "a3", "b1!"],
    ["a1!"],
    ["a3"],
  ]);
});

test("a when that throws rejects the event for its own sink alone", async () => {
  const app = project(feed("a") + file("all") + file("numbers", "when = '$number(title) > 0'"));
  app.write("a.xml", rssFeed("1", "x"));
  expect((await app.once()).code).toBe(1);
  expect([titlesIn(app, "all"), titlesIn(app, "numbers")]).toEqual([["1", "x"], ["1"]]);
  expect((await app.command("rejected")).events()).toMatchObject([{ sink: "numbers", event: { title: "x" } }]);
});

test("sinks that are down or silent hold up no other, and catch up later", async () => {
  const answer = Promise.withResolvers();
  const [hec, hook] = [startHec(), startServer(() => answer.promise.then(() => new Response("ok")))];
  const silent = `[sink.hook]\ntype = "webhook"\nurl = "${hook.url}"\nbackfill = true\n`;
  const down = `[sink.otel]\ntype = "otlp"\nurl = "http://127.0.0.1:${unusedPort()}"\nhealth_events = false\n`;
  const app = project(feed("a") + silent + down + hec.block());
  app.write("a.xml", rssFeed("1"));
  app.daemon();
  await eventually("the first entry", () => hec.entries().length === 1 && hook.requests.length === 1);
  app.write("a.xml", rssFeed("2", "1"));
  await eventually("the second entry", () => hec.entries().length === 2);
  const queued = async (sink) => (await app.status()).sinks.find(({ name }) => name === sink).queued;
  expect([await queued("hook"), await queued("otel")]).toEqual([2, 2]);
  answer.resolve();
  await eventually("the hook's queue to empty", async () => (await queued("hook")) === 0);
  expect(hook.requests.map(({ body }) => JSON.parse(body))).toEqual(hec.entries());
});

test("preview --feed shows the result, says where each event goes, and touches nothing", async () => {
  const keys = `filter = 'title != "ad"'\ntransform = '{"n": $number(title)}'`;
  const app = project(feed("a", keys) + feed("b") + file("all") + file("big", 'when = "n > 5"'));
  app.write("a.xml", rssFeed("x", "ad", "9", "1"));
  const run = await app.command("preview", "--feed", "a");
  expect([run.code, run.events().map(({ n }) => n)]).toEqual([1, [1, 9]]);
  expect(run.stderr.trim().split("\n")).toEqual([
    '"1": to all',
    '"9": to all, big',
    '"ad": filtered',
    expect.stringMatching(/^"x": rejected: transform failed/),
  ]);
  expect(readdirSync(app.folder).sort()).toEqual(["a.xml", "config.toml"]);
});
