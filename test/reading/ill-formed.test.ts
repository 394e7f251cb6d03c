import { expect, test } from "bun:test";
import { MAX_ENTRIES } from "../../src/base/limits.ts";
import { startSite } from "../support/servers.ts";
import { atom, read, rss, sample } from "./read.ts";

const good = "<title>good</title><description><![CDATA[text]]></description>";

test.each(
  Object.entries({
    "bare ampersands": [
      "<title>R&D</title><link>/?a=1&copy=2&amp;b</link>",
      { title: "R&D", link: "https://example.org/?a=1&copy=2&b" },
    ],
    "HTML entities": ["<title>a&nbsp;&mdash; &unknown;</title>", { title: "a — &unknown;" }],
    "control characters": ["<title>a\x00\x1b&#8;b</title>", { title: "ab" }],
    "unescaped HTML": [
      "<description><p>a<br>b<p>1 < 2</i></description><guid>x</guid>",
      { summary: "a\nb\n1 < 2", id: "x" },
    ],
    "an undeclared prefix": ["<dc:creator>A & B</dc:creator>", { authors: [{ name: "A & B" }] }],
    "unquoted attributes": [
      "<enclosure url=http://x.org/a length=3 />",
      { enclosures: [{ url: "http://x.org/a", length: 3 }] },
    ],
    "stray quotes": [`<x a"b="c' d="e">1</x><y '"'>2</y><guid a=">">x</guid>`, { id: "x" }],
    "an element called _": ["<_>1<guid>y</guid></_><guid>x", { id: "x" }],
    "an enclosure left open": ['<enclosure url="/a"><guid>x</guid>', { id: "x" }],
    "a title left open": ["<title>a<link>/b</link><guid>x</guid>", { title: "a", id: "x" }],
    "a bracket in an attribute": [
      '<enclosure title="a < b" url="/a"/>',
      { enclosures: [{ url: "https://example.org/a" }] },
    ],
    "tags in two cases": ["<Title>a</TITLE><guid>x</guid>", { title: "a", id: "x" }],
    "an open CDATA section": ["<guid>x</guid><title><![CDATA[a</title>", { title: "a", id: "x" }],
    "an open CDATA section before another": [
      "<title><![CDATA[a</title><guid><![CDATA[x]]></guid>",
      { title: "a", id: "x" },
    ],
    "an open comment": ["<guid>x</guid><!-- a", { id: "x" }],
    "a bad date": ["<guid>x</guid><pubDate>soon</pubDate>", { id: "x", published: undefined }],
  }),
)("an entry with %s is read, and costs no other", async (_, [item, fields]) => {
  const { complete, events } = await read(rss(good, item, good));
  expect([complete, ...events]).toMatchObject([true, { title: "good" }, fields, { title: "good" }]);
});

test.each(
  Object.entries({
    "text around it": (text) => `<b>Warning</b>: x\n<?xml version="1.0"?>${text}<script>track()</script>`,
    "an entry left open": (text) => text.replace("</item>", ""),
    "an open title in the channel": (text) => text.replace("<channel>", "<channel><title>a"),
    "an open CDATA section in the channel": (text) => text.replace("<channel>", "<channel><title><![CDATA[a</title>"),
    "an entry in a comment": (text) => text.replace("<channel>", `<channel>&<!-- <item>${good}</item> -->`),
  }),
)("a document with %s is read whole", async (_, spoil) => {
  expect(await read(spoil(rss(good, good)))).toMatchObject({ complete: true, titles: ["good", "good"] });
});

test("a well-formed entry that quotes a feed stays one entry", async () => {
  const quoted = `<item>${good}</item><item>${good}</item>`;
  const section = `<![CDATA[${quoted.replaceAll("]]>", "]]]]><![CDATA[>")}]]>`;
  const { events } = await read(rss(`<description>${section}</description><guid>x</guid>`), { content: "html" });
  expect(events).toEqual([{ id: "x", summary: quoted }]);
});

const escaped = "a &lt;b&gt;bold&lt;/b&gt; word";
const atomFields = `<id>x</id><link href="/a"/><summary type="html">${escaped}</summary>`;
test.each([
  `<rss><channel><entry>${atomFields}</entry></channel></rss>`,
  `<rss><channel><entry xmlns="http://www.w3.org/2005/Atom">${atomFields}</entry></channel></rss>`,
  `<rss><channel><title>R&D</title><entry>${atomFields}</entry></channel></rss>`,
  `<feed xmlns="http://www.w3.org/2005/Atom"><item><guid>x</guid><link>/a</link><description>${escaped}</description></item></feed>`,
])("the other format's entries are read: %s", async (document) => {
  expect((await read(document)).events).toEqual([{ id: "x", link: "https://example.org/a", summary: "a bold word" }]);
});

test("half of such an entry is not sent", async () => {
  expect(await read("<rss><channel><entry><id>x</id><summary>ha")).toMatchObject({ complete: false, events: [] });
});

test("an Atom link left open takes nothing with it", async () => {
  const { events } = await read(atom('<link href="/a"><id>x</id><category term="c"><summary>s</summary>'));
  expect(events).toEqual([{ link: "https://example.org/a", id: "x", categories: ["c"], summary: "s" }]);
});

test.each(["atom.xml", "rss.xml", "feed.json"])("%s, cut anywhere, gives only complete entries", async (name) => {
  const text = sample(name).trimEnd();
  const { events } = await read(text);
  const counts = new Set();
  for (let length = 0; length < text.length; length += 3) {
    const cut = await read(text.slice(0, length)).catch(() => ({ complete: false, events: [] }));
    expect([cut.complete, cut.events]).toEqual([false, events.slice(0, cut.events.length)]);
    counts.add(cut.events.length);
  }
  expect([...counts]).toEqual([0, 1, 2]);
});

test("external entities are never fetched", async () => {
  const site = startSite({ "/": "fetched" });
  const doctype = `<!DOCTYPE rss SYSTEM "${site.url}/" [<!ENTITY far SYSTEM "${site.url}/"><!ENTITY near "own">]>`;
  expect((await read(doctype + rss("<title>&near; &far;</title>"))).titles).toEqual(["own &far;"]);
  expect(site.requests).toEqual([]);
});

// Quadratic work on these would outlast the test's timeout by minutes.
test.each(["<", "&", "<!--", "<![CDATA[", '<a b="', "<link>", " "])("a long run of %j is no hang", async (unit) => {
  const run = unit.repeat(200_000 / unit.length);
  const escaped = Bun.escapeHTML(run);
  const item = `<guid>x</guid><link rel="${escaped}"/><description>${escaped}</description>&${run}`;
  expect((await read(rss(item))).events).toMatchObject([{ id: "x" }]);
});

test("many empty scripts before a closing tag are no hang", async () => {
  const html = `${"<script/>".repeat(500_000)}a</script>`;
  expect((await read(rss(`<description><![CDATA[${html}]]></description>`))).events).toEqual([{ summary: "a" }]);
});

const nested = (depth) => "<a>".repeat(depth) + "</a>".repeat(depth);
const doubling = Array.from({ length: 40 }, (_, n) => `<!ENTITY e${n} "&e${n + 1};&e${n + 1};">`).join("");
const page = '<!DOCTYPE html><link rel="alternate" type="application/rss+xml" href="/news.rss"><p>Hello';

test.each(
  Object.entries({
    "an HTML page": [page, "HTML page, not a feed; it links to https://example.org/news.rss"],
    nothing: [" ", "empty"],
    "other XML": ["<Error/>", "<Error>"],
    "other JSON": ['{"a":1}', "no JSON Feed"],
    "deep XML": [rss(nested(300)), "nesting limit"],
    "very deep XML": [rss(nested(100_000)), "nesting limit"],
    "deep ill-formed XML": [rss("<a>".repeat(100_000)), "nesting limit"],
    "deep JSON": [`{"items":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, "nesting limit"],
    "doubling entities": [`<!DOCTYPE rss [${doubling}<!ENTITY e40 "x">]>${rss("&e0;")}`, "entity expansion limit"],
    "an entity in itself": [`<!DOCTYPE rss [<!ENTITY e "&e;">]>${rss("&e;")}`, "entity expansion limit"],
    "too many entries": [`<rss>${"<item/>".repeat(MAX_ENTRIES + 1)}</rss>`, "limit of 100000 entries"],
    "too many ill-formed entries": [`<rss>${"<item>".repeat(MAX_ENTRIES + 2)}`, "limit of 100000 entries"],
  }),
)("%s is an error that says so", async (_, [document, message]) => {
  await expect(read(document)).rejects.toThrow(message);
});
