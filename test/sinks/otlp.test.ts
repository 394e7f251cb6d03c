import { describe, expect, test } from "bun:test";
import { JsonLogsSerializer } from "@opentelemetry/otlp-transformer";
import { version } from "../../package.json";
import { HOUR } from "../../src/base/clock.ts";
import { startCollector } from "../routes/collector.ts";
import { DATED, fateOf, OBSERVED, oneSink, queued } from "../routes/one-sink.ts";
import { project } from "../support/binary.ts";
import { rssFeed } from "../support/feeds.ts";
import { sinkContract } from "./contract.ts";

sinkContract("otlp", () => {
  const collector = startCollector();
  return {
    block: collector.block(),
    arrived: collector.entries,
    down: () => Object.assign(collector, { intercept: () => new Response("", { status: 503 }) }),
    up: () => Object.assign(collector, { intercept: undefined }),
  };
});

async function answering(intercept, keys = "") {
  const collector = Object.assign(startCollector(), { intercept });
  return { collector, ...(await oneSink(collector.block(keys))) };
}

const TWO = [queued({ title: "a" }), queued({ title: "b" })];

describe("the payload", () => {
  const hrTime = (ms) => [Math.floor(ms / 1000), (ms % 1000) * 1e6];
  const resource = { attributes: { "service.name": "feedpipe", "service.version": version } };
  const instrumentationScope = { name: "feedpipe", version };
  const entry = { title: "Žluť 🐟", revision: 2, backfill: false, data: [0.5, -3, 1e21, null, [], {}, { a: [""] }] };

  test.each([
    ["", OBSERVED],
    ['timestamp = "entry"', DATED],
  ])("is what OpenTelemetry's own serializer writes, with %p", async (keys, time) => {
    const record = (body, eventName, severityNumber, severityText) => ({
      resource,
      instrumentationScope,
      hrTime: hrTime(time),
      hrTimeObserved: hrTime(OBSERVED),
      attributes: { "log.record.uid": "id-1", "feedpipe.feed": "news" },
      ...{ body, eventName, severityNumber, severityText },
    });
    const official = JsonLogsSerializer.serializeRequest([
      record(entry, "feedpipe.entry", 9, "INFO"),
      record("<item/>", "feedpipe.entry", 9, "INFO"),
      record({ state: "failing" }, "feedpipe.health", 13, "WARN"),
    ]);
    const { collector, send } = await answering(undefined, keys);
    await send(queued(entry), queued("<item/>"), queued({ state: "failing" }, { kind: "health" }));
    const [{ body, headers }] = collector.requests;
    expect(JSON.parse(body)).toEqual(JSON.parse(Buffer.from(official).toString()));
    expect(headers).toMatchObject({ "content-type": "application/json", "content-encoding": "gzip" });
  });

  test("holds no half of a surrogate pair", async () => {
    const { collector, send } = await answering();
    await send(queued({ "key\ud83d": "cut \ud83d" }));
    expect(collector.entries()).toEqual([{ "key\ufffd": "cut \ufffd" }]);
  });

  test.each([
    ["/", "/v1/logs"],
    ["/otlp?tenant=7", "/otlp/v1/logs?tenant=7"],
    ["/v1/logs/", "/v1/logs"],
    ["/v2/log", "/v2/log"],
  ])("for the url %s goes to %s", async (path, expected) => {
    const { url, requests } = startCollector();
    await (await oneSink(`[sink.out]\ntype = "otlp"\nurl = "${url}${path}"`)).send(...TWO);
    expect(requests.map((request) => request.path)).toEqual([expected]);
  });
});

describe("replies", () => {
  const all = (fate, ...statuses) => statuses.map((status) => [status, fate]);

  test.each([
    ...all("delivered delivered", 200, 202),
    ...all("retry", 429, 502, 503, 504),
    ...all("pause", 401, 403, 404, 405, 307),
    ...all("rejected rejected", 400, 408, 415, 500, 501),
    [413, "split"],
  ])("%d: %s", async (status, fate) => {
    const reply = () => Response.json({ message: "the cause" }, { status, headers: { location: "/v1/logs" } });
    const { collector, send } = await answering(reply);
    const outcome = await send(...TWO);
    expect([fateOf(outcome), collector.requests.length]).toEqual([fate, 1]);
    if (status >= 300) expect((outcome.hold ?? outcome.verdicts[0]).reason).toMatch(RegExp(`${status}.*the cause`));
  });

  test.each([
    ["7", 7000],
    ["999999", HOUR],
  ])("Retry-After: %s waits %d ms", async (asked, waitMs) => {
    const { send } = await answering(() => new Response("", { status: 429, headers: { "retry-after": asked } }));
    expect(await send(...TWO)).toMatchObject({ waitMs });
  });

  test.each([
    [{ rejectedLogRecords: "2", errorMessage: "too old" }, "the collector refused it: too old"],
    [{ rejectedLogRecords: 1 }, "the collector refused 1 of 2 events, maybe this one: it gave no reason"],
  ])("a partial success %j is not sent again", async (partialSuccess, reason) => {
    const { send } = await answering(() => Response.json({ partialSuccess }));
    expect(await send(...TWO)).toEqual({ verdicts: Array(2).fill({ is: "rejected", reason }) });
  });

  test("a partial success that refuses nothing is a delivery, and its warning is logged once", async () => {
    const { send, lines } = await answering(() => Response.json({ partialSuccess: { errorMessage: "old schema" } }));
    expect([await send(...TWO), await send(...TWO)].map(fateOf)).toEqual(Array(2).fill("delivered delivered"));
    expect(lines).toEqual([expect.stringContaining("old schema")]);
  });

  test("a login page is no delivery", async () => {
    const { send } = await answering(() => new Response("<!doctype html><h1>Sign in</h1>"));
    expect((await send(...TWO)).hold).toEqual({ is: "pause", reason: expect.stringContaining("Sign in") });
  });
});

test("check sends no record, and fails on a refused login", async () => {
  const { collector, check } = await answering();
  await check();
  expect(collector.requests.map(({ body }) => body)).toEqual(['{"resourceLogs":[]}']);
  collector.intercept = () => new Response("", { status: 401 });
  await expect(check()).rejects.toThrow("401");
});

test("refused events can be sent again, and a header that the reply repeats stays secret", async () => {
  const collector = startCollector();
  collector.intercept = ({ headers }) => Response.json({ message: `bad ${headers["api-key"]}` }, { status: 400 });
  const app = project(`[[feed]]\nurl = "feed.xml"\n${collector.block('headers = { api-key = "hush-hush-key" }')}`);
  app.write("feed.xml", rssFeed("a"));
  const [run, list] = [await app.once(), await app.command("rejected")];
  expect([run.code, list.events()[0].reason]).toEqual([1, expect.stringContaining("bad ***")]);
  expect(run.stderr + list.stdout).not.toContain("hush");
  collector.intercept = undefined;
  await app.command("rejected", "--retry");
  expect((await app.once()).code).toBe(0);
  expect(collector.entries()).toEqual([list.events()[0].event]);
});
