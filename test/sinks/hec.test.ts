import { describe, expect, test } from "bun:test";
import { HOUR, MINUTE, SECOND } from "../../src/base/clock.ts";
import { coded, hangUp, inTurn, reply } from "../delivery/model-hec.ts";
import { feedBlock, hecBlock, startWith } from "../delivery/rig.ts";
import { numbered } from "../support/feeds.ts";
import { hecReply, startHec } from "../support/servers.ts";
import { sinkContract } from "./contract.ts";

sinkContract("hec", () => {
  const hec = startHec();
  return {
    block: hec.block("", "out"),
    arrived: hec.entries,
    down: () => Object.assign(hec, { intercept: () => hecReply(503, 9, "Server is busy") }),
    up: () => Object.assign(hec, { intercept: undefined }),
  };
});

/** Feeds list the newest first, so this arrives as a, b, c. */
const ABC = ["c", "b", "a"];
const answering = (...answers) => startWith(ABC, ({ hec }) => Object.assign(hec, { intercept: inTurn(...answers) }));
const rejectedTitles = async (rig) => (await rig.rejected()).map(({ event }) => event.title);

describe("the reply table", () => {
  const codes = (status, ...list) => list.map((code) => [`code ${code}`, coded(status, code)]);
  const statuses = (...list) => list.map((status) => [`HTTP ${status}`, reply(status, "<h1>Oh no</h1>")]);
  const RETRIED = [...codes(500, 8), ...codes(503, 9, 18, 19, 20, 23), ...codes(429, 26, 27)];
  const PAUSED = [...codes(403, 1, 4), ...codes(401, 2, 3), ...codes(400, 5, 10, 11, 14, 16, 21, 22, 28, 99)];

  test.each([
    ...[...RETRIED, ...statuses(408, 429, 502), ["HTTP 502", coded(502, 0)], ["other side closed", hangUp]].map(
      ([cause, answer]) => [cause, "delivery failed", answer],
    ),
    ...[...PAUSED, ...codes(200, 17), ...statuses(204, 302, 401, 404, 415)].map(([cause, answer]) => [
      cause,
      "sink paused",
      answer,
    ]),
    ["not HEC's JSON", "sink paused", reply(200, "<html>Please sign in</html>")],
    ["not HEC's JSON", "sink paused", reply(200, { ok: true })],
    ["code 7", "route paused", coded(400, 7, { "invalid-event-number": 1 })],
  ])("%s keeps the events, and logs %p", async (cause, message, answer) => {
    const rig = await answering(answer);
    expect(rig.sink()).toMatchObject({ queued: 3, error: expect.stringContaining(cause) });
    expect(rig.logged(message)).toEqual([expect.stringContaining(cause)]);
    await rig.run(5 * SECOND);
    expect(rig.hec.batches[1].envelopes).toEqual(rig.hec.batches[0].envelopes);
    expect(rig.sink()).toMatchObject({ queued: 0, rejected: 0, error: null });
  });

  test.each([0, 24, 25])("code %d is a delivery", async (code) => {
    const rig = await answering(coded(200, code));
    await rig.run(MINUTE);
    expect(rig.hec.batches).toHaveLength(1);
    expect(rig.sink()).toMatchObject({ queued: 0, rejected: 0 });
  });

  test.each([6, 12, 13, 15])("code %d rejects one event, repeats no head and loses no tail", async (code) => {
    const rig = await answering(coded(400, code, { "invalid-event-number": 1 }));
    await rig.run(SECOND);
    expect(rig.hec.titles()).toEqual(["c"]);
    expect(await rig.rejected()).toMatchObject([
      { reason: expect.stringContaining(`code ${code}`), event: { title: "b" } },
    ]);
  });

  test.each([
    ["413", reply(413, "too large")],
    ["code 6 with no event number", coded(400, 6)],
    ["an event number outside the batch", coded(400, 6, { "invalid-event-number": 500 })],
  ])("%s splits the batch until one event is left", async (_, answer) => {
    const titles = numbered(20);
    const rig = await startWith(titles.toReversed(), ({ hec }) => {
      hec.intercept = ({ envelopes }) =>
        envelopes.some(({ event }) => event.title === "entry 7") ? answer : undefined;
    });
    await rig.run(10 * SECOND);
    expect(rig.hec.titles()).toEqual(titles.toSpliced(7, 1));
    expect(await rejectedTitles(rig)).toEqual(["entry 7"]);
  });

  test("Retry-After is honoured, even through a reload", async () => {
    const rig = await answering(coded(429, 26, {}, { "retry-after": "120" }));
    await rig.configure(feedBlock("news") + hecBlock());
    await rig.run(119 * SECOND);
    expect(rig.hec.batches).toHaveLength(1);
    await rig.run(SECOND);
    expect(rig.hec.titles()).toEqual(["a", "b", "c"]);
  });

  test("a token that HEC repeats is never logged, not even in part", async () => {
    const rig = await answering(reply(403, { text: `${"x".repeat(190)} the-rig-token`, code: 4 }));
    expect(rig.logged("sink paused")).toEqual([expect.not.stringContaining("the-rig")]);
  });
});

describe("pausing", () => {
  test("a paused sink says what to fix once, then rarely, and resumes", async () => {
    const rig = await startWith(ABC, ({ hec }) => Object.assign(hec, { intercept: () => coded(403, 4) }));
    await rig.run(10 * MINUTE);
    expect(rig.logged("sink paused")).toEqual([expect.stringContaining("check the sink's token")]);
    await rig.run(HOUR - 10 * MINUTE);
    expect(rig.logged("sink paused")).toHaveLength(4);
    rig.hec.intercept = () => undefined;
    await rig.run(MINUTE);
    expect(rig.hec.titles()).toEqual(["a", "b", "c"]);
    expect(rig.logged("sink works again")).toHaveLength(1);
  });

  test("a refused index waits alone, and correcting the config frees it", async () => {
    const config = (index) => feedBlock("news", `index = "${index}"`) + feedBlock("other") + hecBlock();
    const prepare = ({ hec, feeds }) => {
      feeds.other = ["free"];
      hec.intercept = ({ envelopes }) =>
        envelopes[0].index === "typo" ? coded(400, 7, { "invalid-event-number": 1 }) : undefined;
    };
    const rig = await startWith(["held"], prepare, config("typo"));
    await rig.run(MINUTE);
    expect(rig.hec.titles()).toEqual(["free"]);
    expect(rig.sink().error).toContain("index typo");
    await rig.configure(config("right"));
    await rig.run(SECOND);
    expect(rig.hec.envelopes[1]).toMatchObject({ index: "right", event: { title: "held" } });
    expect(rig.sink().error).toBeNull();
  });
});

describe("the envelope", () => {
  const DATED = [
    { title: "future", date: "2030-01-01T00:00:00Z" },
    { title: "past", date: "2020-01-01T00:00:00.250Z" },
  ];

  test("has the feed's host and name, and the time of observation", async () => {
    const rig = await startWith(DATED);
    const expected = { time: rig.clock.now() / 1000, host: "127.0.0.1", source: "news", sourcetype: "feedpipe:entry" };
    expect(rig.hec.envelopes.map(({ event: _, ...metadata }) => metadata)).toEqual([expected, expected]);
  });

  test('has the entry\'s date with timestamp = "entry", never in the future', async () => {
    const rig = await startWith(
      DATED,
      undefined,
      feedBlock("news") + hecBlock('timestamp = "entry"\nhealth_events = false'),
    );
    expect(rig.hec.envelopes.map(({ time }) => time)).toEqual([1577836800.25, rig.clock.now() / 1000]);
  });

  test("an event is cut only past 900 KB, and no request reaches 1 MB", async () => {
    const [whole, huge] = ["x".repeat(890_000), "🐟".repeat(400_000)];
    const rig = await startWith([
      { title: "huge", text: huge },
      { title: "whole", text: whole },
    ]);
    await rig.run(SECOND);
    const [first, second] = rig.hec.entries();
    expect([first.summary === whole, first.truncated]).toEqual([true, undefined]);
    expect([second.title, second.truncated, second.summary.isWellFormed()]).toEqual(["huge", true, true]);
    expect(Buffer.byteLength(JSON.stringify(second))).toBeWithin(880_000, 900_001);
    expect(Math.max(...rig.hec.batches.map(({ bytes }) => bytes))).toBeLessThan(1_000_000);
  });
});
