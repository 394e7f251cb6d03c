import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fateOf, oneSink, queued } from "../routes/one-sink.ts";
import { project } from "../support/binary.ts";
import { rssFeed } from "../support/feeds.ts";
import { startServer } from "../support/servers.ts";
import { sinkContract } from "./contract.ts";

const PATH = "/services/T0/hush-hush-path?sig=hush-hush-query";

function startHook() {
  const taken = [];
  const hook = startServer((request) => {
    const own = hook.intercept?.(request);
    if (!own) taken.push(request.body);
    return own ?? new Response("ok");
  });
  return Object.assign(hook, {
    arrived: () => taken.map((body) => JSON.parse(body)),
    block: (keys = "") => `[sink.out]\ntype = "webhook"\nurl = "${hook.url}${PATH}"\n${keys}\n`,
  });
}

sinkContract("webhook", () => {
  const hook = startHook();
  return {
    block: hook.block("backfill = true"),
    arrived: hook.arrived,
    down: () => Object.assign(hook, { intercept: () => new Response("", { status: 503 }) }),
    up: () => Object.assign(hook, { intercept: undefined }),
  };
});

async function answering(intercept, keys = "") {
  const hook = Object.assign(startHook(), { intercept });
  return { hook, ...(await oneSink(hook.block(keys))) };
}

const all = (fate, ...statuses) => statuses.map((status) => [status, fate]);

test.each([
  ...all("delivered", 200, 202, 204),
  ...all("retry", 408, 429, 500, 503),
  ...all("pause", 401, 403, 404, 302),
  ...all("rejected", 400, 410, 413, 422),
])("%d: %s", async (status, fate) => {
  const headers = { location: "/elsewhere", "retry-after": "3" };
  const { hook, send } = await answering(() => new Response(null, { status, headers }));
  const outcome = await send(queued({ title: "a" }));
  expect([fateOf(outcome), outcome.waitMs, hook.requests.length]).toEqual([fate, 3000, 1]);
});

test("an event is one POST, with its id as the idempotency key", async () => {
  const { hook, send } = await answering(undefined, 'headers = { Authorization = "Bearer hush-hush" }');
  await send(queued({ title: "a" }));
  const headers = { "idempotency-key": "id-1", "content-type": "application/json", authorization: "Bearer hush-hush" };
  expect(hook.requests).toMatchObject([{ method: "POST", path: PATH, headers, body: '{"title":"a"}' }]);
});

const typed = (type) => `headers = { Content-Type = "${type}" }`;

test.each([
  [`body = '{"text": title & summary, "tags": categories}'`, { title: 'a "b"' }, '{"text":"a \\"b\\"","tags":[]}'],
  ["body = 'title'", { title: "a" }, '"a"'],
  [`body = 'title'\n${typed("text/plain")}`, { title: "a" }, "a"],
  [typed("application/xml"), '<item a="1"/>', '<item a="1"/>'],
])("with %p, %j is posted as %s", async (keys, event, posted) => {
  const { hook, send } = await answering(undefined, keys);
  await send(queued(event));
  expect(hook.requests[0].body).toBe(posted);
});

test.each([
  ["$number(title)", "body failed: Unable to cast"],
  ["titel", "body yields no value"],
])("the body %s rejects the event, and posts nothing", async (body, reason) => {
  const { hook, send } = await answering(undefined, `body = '${body}'`);
  const { verdicts } = await send(queued({ title: "a" }));
  expect([verdicts, hook.requests]).toEqual([[{ is: "rejected", reason: expect.stringContaining(reason) }], []]);
});

test("check posts nothing, and fails on a refused login alone", async () => {
  const { hook, check } = await answering(() => new Response("", { status: 405 }));
  await check();
  hook.intercept = () => new Response("", { status: 401 });
  await expect(check()).rejects.toThrow("401");
  expect(hook.requests.map(({ method }) => method)).toEqual(["HEAD", "HEAD"]);
});

test("backfill is not posted, and an error page that repeats the URL gives nothing away", async () => {
  const hook = startHook();
  hook.intercept = ({ path }) =>
    new Response(`<p>Cannot POST ${path}, ${encodeURIComponent(path)}</p>`, { status: 400 });
  const app = project(`log_level = "debug"\n[[feed]]\nurl = "feed.xml"\n${hook.block()}`);
  app.write("feed.xml", rssFeed("old"));
  await app.once();
  app.write("feed.xml", rssFeed("new", "old"));
  const [run, list] = [await app.once(), await app.command("rejected")];
  expect(list.events()).toMatchObject([{ reason: expect.stringContaining("Cannot POST"), event: { title: "new" } }]);
  const state = readdirSync(join(app.folder, "config.state"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"));
  expect([run.stderr, list.stdout, JSON.stringify(await app.status()), ...state].join()).not.toContain("hush");
});
