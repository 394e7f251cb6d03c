import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseLeniently } from "../../src/sources/feed/lenient.ts";
import { parseOutline } from "../../src/sources/feed/outline.ts";
import { Entities, mendCharacters, repair } from "../../src/sources/feed/repair.ts";
import { parseTagSoup } from "../../src/sources/feed/tag-soup.ts";
import { tryStrictly } from "../../src/sources/feed/xml.ts";
import { readXmlFeed } from "../../src/sources/feed/xml-feed.ts";
import { eventsOf, read, sample } from "./read.ts";

const joined = (part, maxLength) => fc.array(part, { maxLength }).map((parts) => parts.join(""));
const WORDS = [
  "a",
  " ",
  "\r\n",
  "\t",
  "é😀",
  "&amp;",
  "&amp;lt;",
  "&#233;",
  "&#x1F600;",
  "&lt;b&gt;",
  "'",
  ">",
  "/x",
  "2026-05-14",
];
const MARKUP = [
  "<![CDATA[<p>&x</item></entry>]]>",
  "<!-- <item> & -->",
  "<?pi x?>",
  "<br/>",
  "<p>a <B>b</B></p>",
  "<script>1</script>",
];
const NAMES = "title link guid id description summary content author category pubDate enclosure dc:creator x:Other";
const attributes = fc
  .tuple(
    fc.subarray(["href", "url", "term", "xml:base", "isPermaLink"]),
    joined(fc.constantFrom(...WORDS), 3),
    fc.constantFrom("text", "html", "xhtml"),
  )
  .map(([names, value, type]) => `${names.map((name) => ` ${name}="${value}"`).join("")} type='${type}'`);
const field = fc
  .tuple(fc.constantFrom(...NAMES.split(" ")), attributes, joined(fc.constantFrom(...WORDS, ...MARKUP), 5))
  .map(([name, written, body]) => `<${name}${written}>${body}</${name}>`);
const FRAMES = [
  ['<rss xmlns:x="urn:x"><channel>', "item", "</channel></rss>"],
  ['<feed xmlns="http://www.w3.org/2005/Atom">', "entry", "</feed>"],
  ['<rdf:RDF xmlns="http://purl.org/rss/1.0/"><channel/>', "item", "</rdf:RDF>"],
];
const wellFormed = fc
  .tuple(fc.constantFrom(...FRAMES), field, fc.array(joined(field, 6), { maxLength: 3 }))
  .map(
    ([[start, name, end], head, entries]) =>
      start + head + entries.map((one) => `<${name}>${one}</${name}>`).join("\n") + end,
  );

async function mapped(root, pieces = undefined) {
  const feed = readXmlFeed(root, "https://example.org/", true, pieces);
  return [feed.title, await eventsOf(feed), await eventsOf(feed, "html")];
}

test("the strict reader, whole and by pieces, and both lenient ones agree on well-formed documents", async () => {
  const property = fc.asyncProperty(wellFormed, async (text) => {
    const strict = await mapped(tryStrictly(text));
    const outline = parseOutline(text);
    expect(await mapped(outline.root, outline.pieces)).toEqual(strict);
    const { root, complete } = await parseLeniently(text);
    expect([await mapped(root), complete]).toEqual([strict, true]);
    expect(await mapped(await parseTagSoup(repair(mendCharacters(text), new Entities())))).toEqual(strict);
  });
  await fc.assert(property, { seed: 3, numRuns: 400 });
});

const SPLINTERS = [
  "",
  "\0",
  "\ud800",
  ..."<>&\"'/={}[]\\:",
  "<![CDATA[",
  "]]>",
  "<!--",
  "<?",
  "<item>",
  "</entry>",
  "&#x110000;",
  "<a b=c>",
  "<__proto__ constructor>",
  " xmlns=",
  " xmlns:xml='x'",
  "<script>",
];

test.each(["atom.xml", "rss.xml", "feed.json"])("mutations of %s are read, or refused with a reason", async (name) => {
  const mutations = fc.array(fc.tuple(fc.noBias(fc.nat(1e6)), fc.nat(12), fc.constantFrom(...SPLINTERS)), {
    maxLength: 8,
  });
  const mutate = (text, [at, length, splinter]) =>
    text.slice(0, at % text.length) + splinter + text.slice((at % text.length) + length);
  const property = fc.asyncProperty(mutations, async (steps) => {
    const outcome = await read(steps.reduce(mutate, sample(name))).then(
      ({ items }) => `read ${items.map((item) => item.xml?.())}`,
      (error) => error.message,
    );
    expect(outcome).toMatch(/^(read |this is |this JSON is |the document )/);
  });
  await fc.assert(property, { seed: 3, numRuns: Number(process.env.RUNS ?? 600) });
});
