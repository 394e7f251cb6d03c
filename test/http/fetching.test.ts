import { describe, expect, test } from "bun:test";
import * as zlib from "node:zlib";
import { DAY } from "../../src/base/clock.ts";
import { systemResolver } from "../../src/http/addresses.ts";
import { watch } from "../identity/harness.ts";
import { eventually } from "../support/cleanup.ts";
import { numbered, rssFeed, titlesOf } from "../support/feeds.ts";
import { startServer, startSite } from "../support/servers.ts";

const redirect = (location, status = 302) => new Response(null, { status, headers: { location } });

async function pollOnce(url, settings = "", resolver = undefined) {
  const feed = await watch(`proxy = false\n${settings}`, { url, resolver });
  const events = await feed.poll();
  return feed.state().error ?? titlesOf(events);
}

describe("validators", () => {
  const MODIFIED = "Friday, 01-May-26 08:00:00 GMT";

  /** `ask` answers one poll, and returns the validators that it carried. */
  async function served() {
    let reply = new Response();
    const server = startServer(() => reply);
    const feed = await watch("proxy = false", { url: server.url });
    const ask = async (body, headers, status = body ? 200 : 304) => {
      reply = new Response(body, { status, headers });
      await feed.poll();
      const sent = server.requests.at(-1).headers;
      return [sent["if-none-match"], sent["if-modified-since"]].filter(Boolean);
    };
    return { feed, ask };
  }

  test("are echoed exactly, and renewed on 200 and 304", async () => {
    const { ask } = await served();
    expect(await ask(rssFeed("a"), { etag: 'W/"1"', "last-modified": MODIFIED })).toEqual([]);
    expect(await ask(null, { etag: "unquoted" })).toEqual(['W/"1"', MODIFIED]);
    expect(await ask(rssFeed("a"), { etag: '"3"' })).toEqual(["unquoted", MODIFIED]);
    expect(await ask(null)).toEqual(['"3"']);
  });

  test("are kept only for a document that was read whole", async () => {
    const { ask } = await served();
    await ask(rssFeed("a"), { etag: "good" });
    await ask("<html></html>", { etag: "page" });
    expect(await ask(rssFeed("b", "a").slice(0, -40), { etag: "cut" })).toEqual(["good"]);
    expect(await ask(rssFeed("b", "a"))).toEqual([]);
  });

  test("are left out once in each refetch period", async () => {
    const { feed, ask } = await served();
    await ask(rssFeed("a"), { etag: "stuck" });
    feed.clock.time += DAY - 1;
    expect(await ask(null)).toEqual(["stuck"]);
    feed.clock.time += 1;
    expect(await ask(rssFeed("a"), { etag: "stuck" })).toEqual([]);
    expect(await ask(null)).toEqual(["stuck"]);
  });
});

describe("redirects", () => {
  test.each([301, 302, 303, 307, 308])("%d is followed, with credentials only at their origin", async (status) => {
    const other = startSite({ "/feed": rssFeed("a") });
    const home = startSite({
      "/": () => redirect("near", status),
      "/near": () => redirect(`${other.url}/feed`, status),
    });
    const login = 'username = "ann"\npassword = "pw"\nheaders = { X-Key = "key" }';
    expect(await pollOnce(home.url, login)).toEqual(["a"]);
    const seen = [...home.requests, ...other.requests].map(({ headers }) => [headers.authorization, headers["x-key"]]);
    const both = [`Basic ${btoa("ann:pw")}`, "key"];
    expect(seen).toEqual([both, both, [undefined, undefined]]);
  });

  test.each([
    ["/", "limit of 10 redirects"],
    ["file:///feed.xml", "refused a redirect to a file: URL"],
    ["http://", "invalid URL"],
  ])("to %s fail", async (location, error) => {
    expect(await pollOnce(startServer(() => redirect(location)).url)).toContain(error);
  });

  // Both ends are this test's own servers. The resolver calls 127.0.0.1 public, and 127.0.0.2 private.
  const [PUBLIC, PRIVATE] = ["127.0.0.1", "127.0.0.2"];
  const resolverFor = (answers) => ({
    resolve: async (name) => [{ address: (name === "target.test" && answers.shift()) || PUBLIC, family: 4 }],
    isPrivate: (address) => address === PRIVATE,
  });

  test.each([
    ["an address", PRIVATE, []],
    ["a name", "target.test", [PRIVATE]],
    ["a name that turns private after the check", "target.test", [PUBLIC, PRIVATE]],
    ["localhost", "localhost", []],
  ])("from a public host to %s are refused", async (_, host, answers) => {
    const inner = startSite({ "/": rssFeed("a") }, { hostname: PRIVATE });
    const outer = startServer(() => redirect(`http://${host}:${inner.port}/`));
    expect(await pollOnce(`http://news.test:${outer.port}/`, "", resolverFor(answers))).toContain("refused a redirect");
    expect(inner.requests).toEqual([]);
  });

  test("between public hosts are followed", async () => {
    const site = startSite({ "/": () => redirect(`http://target.test:${site.port}/feed`), "/feed": rssFeed("a") });
    expect(await pollOnce(`http://news.test:${site.port}/`, "", resolverFor([]))).toEqual(["a"]);
  });

  test("within a host that has both kinds of address are followed", async () => {
    const site = startSite({ "/": () => redirect("/feed"), "/feed": rssFeed("a") });
    const resolve = async () => [PUBLIC, PRIVATE].map((address) => ({ address, family: 4 }));
    expect(await pollOnce(`http://news.test:${site.port}/`, "", { ...resolverFor([]), resolve })).toEqual(["a"]);
  });

  test("time out while a name is being looked up", async () => {
    let asked = false;
    const resolve = () => {
      asked = true;
      return new Promise(() => {});
    };
    const { url } = startServer(() => redirect("http://target.test/"));
    const feed = await watch("proxy = false", { url, resolver: { ...resolverFor([]), resolve } });
    const polled = feed.poll();
    await eventually("the look-up", () => asked);
    await feed.clock.advance(30_000);
    await polled;
    expect(feed.state().error).toContain("timed out after 30 s");
  });

  test("addresses are told apart without asking anyone", () => {
    const inner = "127.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 0.0.0.0 ::1 :: fd00::1 fe80::1 ::ffff:7f00:1";
    const outer = ["172.32.0.1", "203.0.113.1", "2001:db8::1", "::ffff:203.0.113.1"];
    expect([...inner.split(" "), ...outer].filter((address) => !systemResolver.isPrivate(address))).toEqual(outer);
  });
});

describe.each([
  ["gzip", zlib.gzipSync],
  ["deflate", zlib.deflateSync],
  ["deflate", zlib.deflateRawSync],
  ["br", zlib.brotliCompressSync],
  ["zstd", zlib.zstdCompressSync],
])("%s", (coding, compress) => {
  const serving = (body) => startServer(() => new Response(body, { headers: { "content-encoding": coding } })).url;

  test("is read", async () => expect(await pollOnce(serving(compress(rssFeed("a"))))).toEqual(["a"]));

  test("counts against max_size once unpacked", async () => {
    expect(await pollOnce(serving(compress(rssFeed(numbered(100)))), 'max_size = "5KB"')).toContain("max_size");
  });

  test("fails the poll if it breaks off", async () => {
    const bytes = compress(rssFeed(numbered(100)));
    expect(await pollOnce(serving(bytes.subarray(0, bytes.length / 2)))).toMatch(/breaks off|not valid|empty/);
  });
});

test("a failure names its cause", async () => {
  const { url } = startSite({ "/large": rssFeed(numbered(100)) });
  expect(await pollOnce(`${url}/absent`)).toBe("HTTP 404 Not Found");
  expect(await pollOnce(`${url}/large`, 'max_size = "1KB"')).toContain("max_size (1000 bytes)");
});

test("the timeout covers the body", async () => {
  const server = startServer(() => new Response(new ReadableStream({ start: (body) => body.enqueue("<rss>") })));
  const feed = await watch('proxy = false\ntimeout = "2s"', { url: server.url });
  const polled = feed.poll();
  await eventually("the request", () => server.requests.length > 0);
  await feed.clock.advance(2000);
  await polled;
  expect(feed.state().error).toBe("timed out after 2 s");
});
