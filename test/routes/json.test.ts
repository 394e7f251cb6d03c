import { describe, expect, test } from "bun:test";
import { project } from "../support/binary.ts";
import { startServer, startSite } from "../support/servers.ts";

const feed = (url, keys = "") => `[[feed]]\nname = "api"\ntype = "json"\nurl = "${url}"\n${keys}\n`;
const idsOf = (run) =>
  run
    .events()
    .map(({ data }) => data.id)
    .sort((a, b) => a - b);

describe("records", () => {
  function api(keys = "") {
    const app = project(feed("api.json", keys));
    const poll = (document) => {
      app.write("api.json", typeof document === "string" ? document : JSON.stringify(document));
      return app.once();
    };
    return { app, poll, changes: async (document) => (await poll(document)).events().map(({ change }) => change) };
  }

  test.each(["", `entries = '$[n > 0]'`])("large integers keep their digits, with %p", async (keys) => {
    const { poll } = api(keys);
    const run = await poll('[{"id":9007199254740993,"n":1.5}, {"id": 9007199254740992,"n":9007199254740991}]');
    expect(run.events().map(({ id, data }) => [id, data])).toEqual([
      ["9007199254740992", { id: "9007199254740992", n: 9007199254740991 }],
      ["9007199254740993", { id: "9007199254740993", n: 1.5 }],
    ]);
  });

  test("any change is an update, a change back too, but not the order of keys", async () => {
    const { changes } = api();
    expect(await changes({ id: 0, a: 1, b: 2 })).toEqual(["new"]);
    expect(await changes({ b: 2, a: 1, id: 0 })).toEqual([]);
    expect(await changes({ id: 0, a: 1, b: 3 })).toEqual(["updated"]);
    expect(await changes({ id: 0, a: 1, b: 2 })).toEqual(["updated"]);
  });

  test("a record without an id is known by all of it", async () => {
    const { changes } = api();
    expect(await changes([{ a: 1 }, "text", 7])).toEqual(["new", "new", "new"]);
    expect(await changes([{ a: 2 }, "text", 7])).toEqual(["new"]);
  });

  test("a changed `entries` reads an unchanged document again, and repeats nothing", async () => {
    const { app, poll } = api('entries = "open"');
    await poll({ open: [{ id: 1 }], closed: [{ id: 2 }] });
    app.configure(feed("api.json", 'entries = "[open, closed]"'));
    expect(idsOf(await app.once())).toEqual([2]);
  });

  test("an empty list is no failure", async () => {
    expect(await api('entries = "result.items"').poll({ result: { items: [] } })).toMatchObject({
      code: 0,
      stdout: "",
    });
  });

  test.each([
    ["items", '{"message":"slow down"}', "entries yields nothing; the document's keys are: message"],
    ["items", "<html>Sign in</html>", "an HTML page"],
    ["items", '{"items":[{"id":1},', "not JSON"],
    ["$number(items)", '{"items":"x"}', "entries failed"],
  ])("entries = %p fails the poll on %s", async (entries, document, error) => {
    const run = await api(`entries = '${entries}'`).poll(document);
    expect(run).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(error) });
  });
});

describe("paging", () => {
  const newestFirst = (count) => Array.from({ length: count }, (_, place) => count - place);

  /** Lists the ids from `api.count` down to 1, two to a page. The page `api.broken` fails. */
  function pagedApi(count, keys = "") {
    const api = startServer(({ path, headers }) => {
      const page = Number(/page=(\d+)/.exec(path)?.[1] ?? 1);
      if (page === api.broken) return new Response("", { status: 500 });
      const etag = `"${api.count}"`;
      if (headers["if-none-match"] === etag) return new Response(null, { status: 304 });
      const records = newestFirst(api.count).map((id) => ({ id }));
      const link = page * 2 < api.count ? `</?page=1>; rel="first", </?page=${page + 1}>; rel="next"` : "";
      return Response.json(records.slice(page * 2 - 2, page * 2), { headers: { etag, link } });
    });
    const app = project(feed(api.url, keys));
    async function poll(changes = {}) {
      Object.assign(api, changes).requests.length = 0;
      const run = await app.once();
      return { code: run.code, stderr: run.stderr, ids: idsOf(run), pages: api.requests.length };
    }
    return Object.assign(api, { count, poll, app });
  }

  test("pages are read while they hold news", async () => {
    const { poll } = pagedApi(7);
    expect(await poll()).toMatchObject({ ids: [1, 2, 3, 4, 5, 6, 7], pages: 4 });
    expect(await poll()).toMatchObject({ ids: [], pages: 1 });
    expect(await poll({ count: 10 })).toMatchObject({ ids: [8, 9, 10], pages: 3 });
  });

  test("a page that failed is read at the next poll, though the pages before it are unchanged", async () => {
    const { poll } = pagedApi(2);
    await poll();
    const failed = await poll({ count: 8, broken: 3 });
    expect(failed).toMatchObject({ code: 1, ids: [5, 6, 7, 8], stderr: expect.stringContaining("page 3: HTTP 500") });
    expect(await poll()).toMatchObject({ code: 1, ids: [] });
    expect(await poll({ broken: undefined })).toMatchObject({ code: 0, ids: [3, 4] });
    expect(await poll()).toMatchObject({ pages: 1 });
  });

  test.each([9, 10, 11, 12, 13])("or though news up to %d has pushed it past max_pages", async (count) => {
    const { poll } = pagedApi(2, "max_pages = 3");
    await poll();
    await poll({ count: 8, broken: 3 });
    const { ids } = await poll({ count, broken: undefined });
    expect(ids).toEqual([
      3,
      4,
      ...newestFirst(count)
        .filter((id) => id > 8)
        .reverse(),
    ]);
  });

  test("reading it again does not reach back to records that max_pages had left out", async () => {
    const { poll } = pagedApi(20, "max_pages = 5");
    await poll();
    await poll({ count: 23, broken: 2 });
    expect(await poll({ count: 24, broken: undefined })).toMatchObject({ ids: [21, 24], pages: 5 });
  });

  test("max_pages ends a poll, and warns if news may lie beyond", async () => {
    const { poll } = pagedApi(6, "max_pages = 2");
    const warning = expect.stringContaining("max_pages");
    expect(await poll()).toMatchObject({ ids: [3, 4, 5, 6], stderr: expect.not.stringContaining("max_pages") });
    expect(await poll({ count: 12 })).toMatchObject({ ids: [9, 10, 11, 12], stderr: warning });
  });

  test("backfill counts across pages, and across a failure", async () => {
    const { poll } = pagedApi(8, "backfill = 3");
    expect(await poll({ broken: 2 })).toMatchObject({ code: 1, ids: [7, 8] });
    expect(await poll({ broken: undefined })).toMatchObject({ code: 0, ids: [6] });
    expect(await poll({ count: 9 })).toMatchObject({ ids: [9] });
  });

  test("preview shows every page", async () => {
    expect(idsOf(await pagedApi(5).app.command("preview"))).toEqual([1, 2, 3, 4, 5]);
  });

  test("headers go to later pages, but never to another origin", async () => {
    const other = startSite();
    const page = (id, next) => () => Response.json([{ id }], { headers: { link: `<${next}>; rel=next` } });
    const site = startSite({ "/": page(2, "two"), "/two": page(1, `${other.url}/three`) });
    const run = await project(feed(site.url, 'headers = { api-key = "hush-hush" }')).once();
    expect([idsOf(run), other.requests]).toEqual([[1, 2], []]);
    expect(site.requests.map(({ headers }) => headers["api-key"])).toEqual(["hush-hush", "hush-hush"]);
    expect(run.stderr).toContain("another origin");
  });
});
