import { describe, expect, test } from "bun:test";
import { rssFeed } from "../support/feeds.ts";
import { watch } from "./harness.ts";

const on = (day) => `2026-05-0${day}T08:00:00Z`;
const a = (fields) => ({ title: "a", ...fields });
const under = (title, fields) => ({ title, id: "shared", ...fields });
const bare = (fields) => a({ id: null, link: null, ...fields });
const [NEW, UPDATED, NOTHING] = [["new a"], ["updated a"], []];

/** Each step is what the feed lists and what must be sent. After the first list, a string changes the settings. */
function story(name, settings, first, ...steps) {
  test(name, async () => {
    const feed = await watch(settings);
    expect((await feed.list(...first)).length).toBeGreaterThan(0);
    for (const [index, step] of steps.entries()) {
      if (typeof step === "string") await feed.configure(step);
      else expect([index, await feed.list(...step[0])]).toEqual([index, step[1]]);
    }
  });
}

describe("ids", () => {
  const at = (id) => [a({ id, date: null })];
  const known = at("http://x.org/p?n=1#top");
  story("https and tracking do not count", "", known, [at("https://x.org/p?utm_source=f&n=1&fbclid=2#top"), NOTHING]);
  story(
    "the fragment and query count",
    "",
    known,
    [at("http://x.org/p?n=1#end"), NEW],
    [at("http://x.org/p?n=2#top"), NEW],
  );
  story("ignore_params", 'ignore_params = ["SID"]', known, [at("http://x.org/p?sid=9&n=1#top"), NOTHING]);
  story("the id outranks the link", "", ["a"], [[a({ link: "https://x.org/moved" })], NOTHING]);
  story("age and position do not count", "", ["b"], [["b", a({ date: "1999-01-01T00:00:00Z" })], NEW]);
  story("an entry that returns is known", "", ["a", "b"], [["b"], NOTHING], [[], NOTHING], [["b", "a"], NOTHING]);
});

describe("no id", () => {
  story(
    "the link",
    "",
    [a({ id: null })],
    [[a({ id: null, text: "x" })], UPDATED],
    [[a({ id: null, link: "/b" })], NEW],
  );
  story("then title and date", "", [bare()], [[bare({ text: "x" })], UPDATED], [[bare({ date: on(2) })], NEW]);
  const only = (text) => [bare({ title: null, date: null, text })];
  story(
    "then the text",
    "",
    only("x"),
    [only("<b>x</b>"), NOTHING],
    [only("y"), ["new undefined"]],
    [only(null), NOTHING],
  );
});

describe("shared ids", () => {
  const [x, y] = [under("x"), under("y")];
  story("stay apart", "", [x, y], [[y, x], NOTHING], [[y], NOTHING], [[x], NOTHING], [[], NOTHING], [[x, y], NOTHING]);
  story(
    "make a stranger new",
    "",
    [x, y],
    [[x], NOTHING],
    [[under("a")], NEW],
    [[], NOTHING],
    [[under("z")], ["new z"]],
  );
  story("may begin later", "", [x], [[under("a"), x], NEW], [[x], NOTHING]);
  story("survive restamping", "", [x, y], [[under("y", { date: on(2) }), under("x", { date: on(2) })], NOTHING]);
  const linked = (title) => ({ title, id: null, link: "/status" });
  story("go for links too", "", [linked("x"), linked("y")], [[linked("y"), linked("a")], NEW]);
  const picture = (name) => a({ text: `<img src="${name}">` });
  story("may differ in a picture alone", "", [picture("1")], [[picture("2"), picture("1")], NEW]);
  story("exact copies are one", "", ["b"], [["a", "a", "b", "b"], NEW], [[a({ text: "x" })], UPDATED]);
});

describe("renumbering", () => {
  story("is no news", "", ["a"], [[a({ id: "2" })], NOTHING], [[a({ id: "2", text: "x" })], UPDATED]);
  story("is seen after an absence", "", ["a"], [[], NOTHING], [[a({ id: "2" })], NOTHING]);
  story("needs the old id to have left", "", ["a"], [[a({ id: "2" }), "a"], NEW]);
  story("needs a date", "", [a({ date: null })], [[a({ id: "2", date: null })], NEW]);
  story("needs the same date", "", ["a"], [[a({ id: "2", date: on(2) })], NEW]);
});

describe("updates", () => {
  const version = (text, day) => [a({ text, date: on(day) })];
  story("markup, space and dates are none", "", version("x y", 1), [version("<p>x</p>\n <p><b>y</b></p>", 2), NOTHING]);
  story("a new title is one", "", [a({ id: "1", title: "b" })], [[a({ id: "1", text: "All about b" })], UPDATED]);
  const edited = [version("x", 1), [version("y", 2), UPDATED]];
  story("two caches may disagree", "", ...edited, [version("x", 1), NOTHING], [version("y", 2), NOTHING]);
  story("a dated return to a text is one", "", ...edited, [version("x", 3), UPDATED]);
  story("but not where dates change alone", "", ...edited, [version("y", 3), NOTHING], [version("x", 4), NOTHING]);
  story(
    "a stale cache does not wind the date back",
    "",
    ...edited,
    [version("x", 3), UPDATED],
    [version("x", 1), NOTHING],
    [version("y", 2), NOTHING],
    [version("x", 3), NOTHING],
    [version("y", 4), UPDATED],
  );
  story("any counts markup", 'updates = "any"', version('<a href="/1">x</a>', 1), [
    version('<a href="/2">x</a>', 1),
    UPDATED,
  ]);
  story(
    "any counts dates and links",
    'updates = "any"',
    ["a"],
    [[a({ date: on(2) })], UPDATED],
    [[a({ date: on(2), link: "/b" })], UPDATED],
  );
  story("none counts nothing", 'updates = "none"', ["a"], [[a({ text: "x" })], NOTHING], "", [
    [a({ text: "x" }), "b"],
    ["new b"],
  ]);

  test("keep the entry key and count revisions", async () => {
    const feed = await watch();
    const [first] = await feed.serve(rssFeed("a"));
    const [second] = await feed.serve(rssFeed(a({ text: "x" })));
    expect([first.revision, second.revision, second.entry_key]).toEqual([1, 2, first.entry_key]);
    expect(second.event_id).not.toBe(first.event_id);
  });
});

describe("changed settings repeat nothing", () => {
  const entry = (title) => ({ title, id: `http://x.org/${title}?sid=1`, date: null });
  const [stays, leaves] = [
    [entry("a"), under("x")],
    [entry("b"), under("y")],
  ];
  const choices = [
    "",
    'ignore_params = ["sid"]',
    'identity = "title"',
    'identity = "link"',
    'updates = "any"\ncontent = "html"',
  ];
  for (const from of choices) {
    for (const to of choices.filter((other) => other !== from)) {
      const back = [[...leaves, ...stays], NOTHING];
      const name = JSON.stringify([from, to]);
      story(name, from, back[0], [stays, NOTHING], to, [["c", ...stays], ["new c"]], back, [[], NOTHING], from, back);
    }
  }
  const visit = (sid) => [a({ id: `http://x.org/?sid=${sid}`, date: null })];
  story("a new ignore_params reaches entries that left", "", visit(1), [[], NOTHING], choices[1], [visit(2), NOTHING]);
  story("a new identity ends changing ids", "", visit(1), choices[2], [visit(2), NOTHING], [visit(3), NOTHING]);
});
