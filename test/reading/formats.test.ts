import { expect, test } from "bun:test";
import { atom, read, rss, sample } from "./read.ts";

const published = "2026-05-14T08:00:00.000Z";
const zoe = { name: "Zoë Marsh", email: "zoe@example.org" };
const audio = [{ url: "https://example.org/2.mp3", type: "audio/mpeg", length: 120 }];

test("Atom 1.0", async () => {
  const { title, events } = await read(sample("atom.xml"));
  expect(title).toBe("Harbour notes");
  expect(events[0]).toEqual({
    id: "tag:example.org,2026:2",
    title: "Vec<T> at the café",
    link: "https://example.org/notes/2?a=1&b=2",
    published,
    updated: "2026-05-15T08:30:00.000Z",
    authors: [zoe],
    categories: ["tides"],
    enclosures: [{ url: "https://example.org/2.pdf", type: "application/pdf", length: 120 }],
    extensions: { "cap:severity": "Severe", link: { rel: "self", href: "2.atom" } },
    summary: "High & dry",
    content: "Closed:\nnorth\nsouth",
  });
});

test("RSS 2.0", async () => {
  const [second, first] = (await read(sample("rss.xml"))).events;
  expect(second).toEqual({
    id: "note-2",
    title: "Fish & chips at the café",
    link: "https://example.org/2",
    published,
    authors: [zoe],
    categories: ["tides"],
    enclosures: audio,
    summary: "High and dry",
    content: "north 4 m\nsouth 3 m",
  });
  expect(first).toMatchObject({
    link: first.id,
    published: "2026-05-13T08:00:00.000Z",
    authors: [{ name: "Ann Reed" }],
  });
});

test("JSON Feed 1.1", async () => {
  expect((await read(sample("feed.json"))).events[0]).toEqual({
    id: "2",
    title: "Vec<T> at the café",
    link: "https://example.org/2",
    published,
    authors: [{ name: zoe.name }],
    categories: ["tides"],
    enclosures: audio,
    extensions: { _harbour: { berth: 4 } },
    summary: "High & dry",
    content: "north\nsouth",
  });
});

const rdf = (uri) =>
  `<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="${uri}"><channel/><item r:about="x"><title>a</title></item></r:RDF>`;
const described = (html) => rss(`<description><![CDATA[${html}]]></description>`);

test.each(
  Object.entries({
    "RSS 0.90": [rdf("http://my.netscape.com/rdf/simple/0.9/"), { title: "a" }],
    "RSS 0.91": [`<!DOCTYPE rss SYSTEM "rss-0.91.dtd">${rss("<title>caf&eacute;</title>")}`, { title: "café" }],
    "RSS 1.0": [rdf("http://purl.org/rss/1.0/"), { id: "x", title: "a" }],
    "RDF in a mistaken namespace": [rdf("http://purl.org/rss/1.1/"), { id: "x", title: "a" }],
    "a channel in its own namespace": [rss("<title>a</title>").replace("<channel", '$& xmlns="urn:x"'), { title: "a" }],
    "Atom 0.3": [
      `<feed xmlns="http://purl.org/atom/ns#"><entry><issued>${published}</issued><content type="text/html" mode="base64">${btoa("<b>a</b>")}</content></entry></feed>`,
      { published, content: "a" },
    ],
    "JSON Feed 1": [
      '{"version":"https://jsonfeed.org/version/1","items":[{"id":12345678901234567890,"author":{"name":"Ann"}}]}',
      { id: "12345678901234567890", authors: [{ name: "Ann" }] },
    ],
    "a prefixed Atom": [
      '<a:feed xmlns:a="http://www.w3.org/2005/Atom"><a:entry><a:id>x</a:id></a:entry></a:feed>',
      { id: "x" },
    ],
    "an unusual prefix": [rss('<x:title xmlns:x="http://purl.org/dc/elements/1.1/">a</x:title>'), { title: "a" }],
    "a misleading prefix": [rss('<dc:title xmlns:dc="urn:x">a</dc:title>'), { extensions: { "dc:title": "a" } }],
    "nested xml:base": [atom('<link xml:base="/a/b/" href="../c"/>'), { link: "https://example.org/a/c" }],
    "an absolute link, untouched": [rss("<link>HTTP://X.org/é?utm_a=1</link>"), { link: "HTTP://X.org/é?utm_a=1" }],
    "Atom inside RSS": [rss(`<atom:updated>${published}</atom:updated>`), { updated: published }],
    iTunes: [
      rss("<itunes:author>Ann</itunes:author><itunes:summary>a</itunes:summary>"),
      { authors: [{ name: "Ann" }], summary: "a" },
    ],
    "Media RSS": [atom("<media:group><media:description>a</media:description></media:group>"), { summary: "a" }],
    "Name <email>": [rss("<author>Zoë Marsh &lt;zoe@example.org&gt;</author>"), { authors: [zoe] }],
    "scripts and styles": [described("a<script>1<2</script><style>p{}</style> b"), { summary: "a b" }],
    "a self-closed frame": [
      described('<iframe src="1"/>a <iframe src="2"></iframe><p>b</p><iframe src="3"/>'),
      { summary: "a\nb" },
    ],
    "brackets that are no tag": [
      described("mail <ann@example.org> if a<b"),
      { summary: "mail <ann@example.org> if a<b" },
    ],
  }),
)("%s", async (_, [document, fields]) => {
  expect((await read(document)).events).toMatchObject([fields]);
});

test("content may stay HTML, or be left out", async () => {
  const contentAs = async (content) => (await read(sample("atom.xml"), { content })).events[0].content;
  expect(await contentAs("html")).toBe("<p>Closed:</p><ul><li>north</li><li>south</li></ul>");
  expect(await contentAs("none")).toBeUndefined();
});

const declaring = (name) => `<?xml version="1.0" encoding="${name}"?>${rss("<title>é</title>")}`;

test.each([
  ["the BOM", Buffer.from(`\ufeff${declaring("koi8-r")}`, "utf16le"), "koi8-r"],
  ["the header", Buffer.from(declaring("koi8-r"), "latin1"), "iso-8859-1"],
  ["the declaration", Buffer.from(declaring("iso-8859-1"), "latin1"), "nonsense"],
  ["a late declaration", Buffer.from(`\n Warning: x\n${declaring("iso-8859-1")}`, "latin1"), undefined],
  ["nowhere, and is UTF-8", rss('<title>é</title><meta charset="koi8-r"/>'), undefined],
])("the charset comes from %s", async (_, bytes, charset) => {
  expect((await read(bytes, { charset })).titles).toEqual(["é"]);
});
