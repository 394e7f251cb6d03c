import { describe, expect, test } from "bun:test";
import { Expression } from "../../src/base/expression.ts";
import { project } from "../support/binary.ts";
import { rssFeed, titlesOf } from "../support/feeds.ts";

const config = (keys) => `[[feed]]\nname = "news"\nurl = "feed.xml"\n${keys}\n`;

function feedWith(keys, ...entries) {
  const app = project(config(keys));
  const publish = (...listed) => app.write("feed.xml", rssFeed(...listed));
  publish(...entries);
  return { ...app, publish, rejected: async () => (await app.command("rejected")).events() };
}

const evaluate = (source, input = {}) => new Expression(source).evaluate(input, "filter");

describe("filter", () => {
  test("a missing text reads as empty, and a missing list too", async () => {
    const filter = `filter = '$not($contains(summary, "ad")) and link = "" and $count(categories) = 0'`;
    const app = feedWith(filter, { title: "bare", text: null, link: null, id: "" }, "linked");
    const events = (await app.once()).events();
    expect(titlesOf(events)).toEqual(["bare"]);
    expect(events[0]).not.toContainAnyKeys(["summary", "link", "categories"]);
  });

  test("a dropped entry counts as seen, and its next revision is judged afresh", async () => {
    const app = feedWith(`filter = 'summary = "final"'`, { title: "a", text: "draft" }, { title: "b", text: "draft" });
    expect((await app.once()).events()).toEqual([]);
    app.configure(config(`filter = 'true'`));
    app.publish({ title: "a", text: "final" }, { title: "b", text: "draft" });
    expect((await app.once()).events()).toMatchObject([{ title: "a", change: "updated", revision: 2 }]);
  });

  test("a typo is warned of once", async () => {
    const run = await feedWith(`filter = '$contains(titel, "a")'`, "a", "b", "c").once();
    expect([run.code, run.stdout]).toEqual([0, ""]);
    expect(run.stderr.match(/filter yields no value.*/g)).toEqual([expect.stringContaining("titel")]);
    expect((await feedWith('identity = "titel"', "a", "b").once()).stderr.match(/identity yields no/g)).toHaveLength(1);
  });
});

describe("transform", () => {
  test("sets and removes fields, and new ones go before the long ones", async () => {
    const transform = `transform = '{"title": $uppercase(title), "link": null, "team": "ops", "absent": nothing}'`;
    const [event] = (await feedWith(transform, "a").once()).events();
    expect(event).toMatchObject({ title: "A", team: "ops" });
    expect(Object.keys(event).slice(-4)).toEqual(["published", "observed", "team", "summary"]);
    expect(event).not.toContainKey("link");
  });

  test.each(["title", "function() {1}", "$uppercase", '{"a": [$uppercase]}'])(
    "%s yields no fields, so it rejects the event",
    async (transform) => {
      const app = feedWith(`transform = '${transform}'`, "a");
      expect(await app.once()).toMatchObject({ code: 1, stdout: "" });
      expect(await app.rejected()).toMatchObject([{ reason: expect.stringContaining("transform failed: it") }]);
    },
  );
});

describe("identity", () => {
  test("decides what is the same entry", async () => {
    const app = feedWith(`identity = 'title'`, { title: "a", id: "1", link: null, text: "first" });
    await app.once();
    app.publish({ title: "a", id: "2", link: null, text: "second" });
    expect((await app.once()).events()).toMatchObject([{ change: "updated", id: "2" }]);
  });

  test("cannot see fields that change by themselves", async () => {
    const app = feedWith(`identity = '[title, observed, event_id, revision, backfill, change, feed]'`, "a");
    await app.once();
    app.publish({ title: "a", id: "renumbered", text: "second" });
    expect((await app.once()).events()).toMatchObject([{ change: "updated", revision: 2 }]);
  });
});

describe("an expression that fails", () => {
  test.each([
    ["throws", "$number(title) > 0", /Unable to cast.*position/],
    ["calls a mistyped function", '$contians(title, "b")', /there is no function "contians"/],
    ["recurses", "($f := function($n) {1 + $f($n)}; $f(1))", /Stack overflow/i],
    ["loops", "($f := function() {$f()}; $f())", /timeout/i],
    ["builds a huge list", "$count([1..2000000])", /maximum/i],
  ])("one that %s rejects that event alone", async (_, source, reason) => {
    const app = feedWith(`filter = 'title = "b" ? ${source} : true'`, "a", "b", "c");
    const run = await app.once();
    expect([run.code, titlesOf(run.events())]).toEqual([1, ["a", "c"]]);
    expect(await app.rejected()).toMatchObject([{ reason: expect.stringMatching(reason), event: { title: "b" } }]);
  });

  test("once corrected, it runs on the events that it rejected", async () => {
    const app = feedWith(`transform = '{"n": $number(title)}'`, "keep", "drop");
    await app.once();
    app.configure(config(`filter = 'title = "keep"'\ntransform = '{"n": $length(title)}'`));
    await app.command("rejected", "--retry");
    expect((await app.once()).events()).toMatchObject([{ title: "keep", n: 4 }]);
    expect(await app.rejected()).toEqual([]);
  });

  test("slow ones in a row leave timers and sockets their turns", async () => {
    const slow = new Expression("$sum([1..5000].($ * 2))");
    let turns = 0;
    const timer = setInterval(() => turns++, 0);
    for (const end = performance.now() + 300; performance.now() < end; ) await slow.evaluate({}, "filter");
    clearInterval(timer);
    expect(turns).toBeGreaterThan(0);
  });
});

describe("regular expressions", () => {
  // With a variable, the library evaluates it, and not a shortcut.
  const bothWays = (source) => [source, `($unused := 0; ${source})`];

  test.each([
    ...bothWays("$contains(text, /(a+)+$/)"),
    ...bothWays("$exists($match(text, /a.*a.*a.*!b/))"),
    '$eval("$contains(text, /(a|a)*$b/)")',
  ])("%s ends on a text that backtracking never would", async (source) => {
    expect(await evaluate(source, { text: `b${"a".repeat(200_000)}!` })).toBe(false);
  });

  test("a look-behind reads the text once for all its matches", async () => {
    expect(await evaluate("$count($match(text, /(?<=-)a/))", { text: "-a ".repeat(20_000) })).toBe(20_000);
  });

  test.each(bothWays("$match(text, /a.*b|a/)"))(
    "%s, which rereads the text for each match, is stopped",
    async (source) => {
      await expect(evaluate(source, { text: "a".repeat(200_000) })).rejects.toThrow("time limit");
    },
  );

  test.each([
    ...bothWays('$match("v1.22", /V(\\d+)\\.(\\d+)/i).groups').map((source) => [source, ["1", "22"]]),
    ...bothWays('$match("v1", /\\d/).match ?? "none"').map((source) => [source, "1"]),
    ['$replace("a\\u00a0b c", /\\s(.)/, "-$1")', "a-b-c"],
    ['$split("a1b22c", /\\d+/)', ["a", "b", "c"]],
  ])("%s is %j", async (source, expected) => {
    expect(await evaluate(source)).toEqual(expected);
  });
});

test("check names each bad expression, with the position of its error", async () => {
  const sink = '[sink.hook]\ntype = "webhook"\nurl = "http://127.0.0.1/"\nwhen = "title = = 1"\nbody = "{1"';
  const keys = `type = "json"\nfilter = "title = ("\ntransform = "a b"\nidentity = '$match(id, /a(?=b)/)'\nentries = "]"`;
  const { code, stderr } = await feedWith(`${keys}\n${sink}`).command("check");
  const found = [...stderr.matchAll(/(\w+): not valid JSONata.*\(at position (\d+)\)/g)];
  expect(code).toBe(78);
  expect(Object.fromEntries(found.map(([, key, position]) => [key, Number(position)]))).toEqual({
    filter: 9,
    transform: 3,
    identity: 19,
    entries: 1,
    when: 9,
    body: 2,
  });
  expect(stderr).toContain("look-ahead");
});
