import { expect, test } from "bun:test";
import { sinkContract } from "../sinks/contract.ts";
import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { rssFeed } from "../support/feeds.ts";
import { startKafka } from "../support/kafka.ts";
import { jsonLines } from "../support/servers.ts";
import { refuseWrites } from "./wire.ts";

const [UNKNOWN_TOPIC, MESSAGE_TOO_LARGE, NOT_ENOUGH_REPLICAS, TOPIC_AUTHORIZATION_FAILED] = [3, 10, 19, 29];

const numbered = (count) => Array.from({ length: count }, (_, id) => ({ id }));
const idsIn = async (kafka) => (await kafka.values("t")).map(({ id }) => id).sort((a, b) => a - b);
const reasonsOf = async (app) => jsonLines((await app.command("rejected")).stdout).map(({ reason }) => reason);

async function setUp(records, keys = "", options = {}) {
  const kafka = await startKafka(options);
  const app = project("");
  const feed = '[[feed]]\nname = "api"\ntype = "json"\nurl = "records.json"\nsinks = ["out"]';
  const patience = (time) => app.configure(`drain_timeout = "${time}"\n${feed}\n${kafka.sink("t", keys)}`);
  patience("15s");
  app.write("records.json", JSON.stringify(records.toReversed()));
  return { kafka, app, patience };
}

async function runUntilComplaint(app, reason) {
  const daemon = app.daemon();
  await eventually("a complaint", () => daemon.stderr.includes(reason));
  await daemon.stop();
}

// One key, since Kafka keeps the order only within a partition.
sinkContract("kafka", async () => {
  const kafka = await startKafka();
  return {
    block: kafka.sink("t", 'key = "feed.name"'),
    arrived: () => kafka.values("t"),
    down: kafka.down,
    up: kafka.up,
  };
});

test("a feed's entry is written whole, under its entry_key, with its event_id and acks=all", async () => {
  const kafka = await startKafka();
  const acks = [];
  kafka.intercept = ({ api, body }) => void (api === "produce" && acks.push(body.readInt16BE(2)));
  const app = project(`[[feed]]\nurl = "feed.xml"\nsinks = ["out"]\n${kafka.sink("t")}`);
  app.write("feed.xml", rssFeed("a"));
  await app.once();
  const [{ key, value, headers }] = await kafka.consume("t");
  expect(JSON.parse(value)).toMatchObject({ title: "a", entry_key: key, event_id: headers.event_id });
  expect(acks).toEqual([-1]);
});

test("keys go to the partitions that Java's partitioner picks, in order", async () => {
  const keys = numbered(200).map(({ id }) => `${"ké".repeat(id % 7)}${id % 50}`);
  const records = keys.map((key, id) => ({ id, key }));
  const { kafka, app } = await setUp(records, 'key = "data.key"', { brokers: 3 });
  expect((await app.once()).code).toBe(0);
  await kafka.produceKeyed(
    "byKcat",
    records.map((record) => [record.key, record]),
  );
  const placed = async (topic) => (await kafka.consume(topic)).map(({ headers, ...message }) => message);
  expect(await placed("t")).toEqual(await placed("byKcat"));
});

test("text, tombstones and keys pass from topic to topic as they are", async () => {
  const kafka = await startKafka();
  await kafka.produceKeyed("in", [
    ["k", "plain text"],
    ["k", { a: [1, "ž"] }],
    ["k", null],
  ]);
  await project(kafka.feed("in", 'sinks = ["out"]') + kafka.sink("t", 'key = "id"')).once();
  expect(await kafka.consume("t")).toMatchObject(await kafka.consume("in"));
});

test("an event without a key is rejected alone, and a number is a key", async () => {
  const { kafka, app } = await setUp([{ id: 0, n: 7 }, { id: 1 }, { id: 2, n: 7 }], 'key = "data.n"');
  expect((await app.once()).code).toBe(1);
  expect((await kafka.consume("t")).map(({ key }) => key)).toEqual(["7", "7"]);
  expect(await reasonsOf(app)).toEqual([expect.stringContaining("key yields no value")]);
});

test("a message that is too large is rejected alone", async () => {
  const { kafka, app } = await setUp(numbered(60).with(31, { id: 31, text: "x".repeat(20_000) }));
  refuseWrites(kafka, (_, bytes) => bytes.length > 10_000 && MESSAGE_TOO_LARGE);
  expect((await app.once()).code).toBe(1);
  expect(await idsIn(kafka)).toEqual(numbered(60).flatMap(({ id }) => (id === 31 ? [] : id)));
  expect(await reasonsOf(app)).toEqual([expect.stringContaining("MESSAGE_TOO_LARGE")]);
});

test("when one partition fails, the others' messages are not written twice, even after a reload", async () => {
  const { kafka, app } = await setUp(numbered(100), 'key = "data.id"');
  refuseWrites(kafka, (partition) => partition === 1 && NOT_ENOUGH_REPLICAS);
  const daemon = app.daemon();
  await eventually("a complaint", () => /tried again.*partition 1: NOT_ENOUGH_REPLICAS/.test(daemon.stderr));
  expect((await idsIn(kafka)).length).toBeGreaterThan(50);
  daemon.signal("SIGHUP");
  await eventually("the reload", () => daemon.stderr.includes("reloaded"));
  kafka.intercept = undefined;
  await eventually("the recovery", () => daemon.stderr.includes("sink works again"));
  await daemon.stop();
  expect(await idsIn(kafka)).toEqual(numbered(100).map(({ id }) => id));
});

test("while a partition refuses writes, restarts write nothing more to the others", async () => {
  const { kafka, app, patience } = await setUp(numbered(100), 'key = "data.id"');
  refuseWrites(kafka, (partition) => partition === 1 && NOT_ENOUGH_REPLICAS);
  patience("100ms");
  await runUntilComplaint(app, "NOT_ENOUGH_REPLICAS");
  const written = await idsIn(kafka);
  await runUntilComplaint(app, "NOT_ENOUGH_REPLICAS");
  expect(await idsIn(kafka)).toEqual(written);
});

test("a partition without a leader causes no repeats, even across restarts", async () => {
  const { kafka, app, patience } = await setUp(numbered(100));
  kafka.editMetadata = ({ topics }) => Object.assign(topics[0].partitions[2], { leaderId: -1 });
  patience("100ms");
  for (const _ of [1, 2]) await runUntilComplaint(app, "partition 2 has no leader");
  kafka.editMetadata = undefined;
  patience("15s");
  expect((await app.once()).code).toBe(0);
  expect(await idsIn(kafka)).toEqual(numbered(100).map(({ id }) => id));
});

test.each(["the reply is lost", "feedpipe is killed"])(
  "when %s, that request alone comes again, with the same id",
  async (mishap) => {
    const { kafka, app } = await setUp(numbered(20));
    kafka.intercept = async ({ api, forward }) => {
      if (api !== "produce") return undefined;
      kafka.intercept = undefined;
      await forward();
      if (mishap.includes("killed")) await daemon.stop("SIGKILL");
      throw new Error("hanging up");
    };
    const daemon = app.daemon();
    await eventually("the mishap's end", () => daemon.code || daemon.stderr.includes("sink works again"));
    await daemon.stop();
    expect((await app.once()).code).toBe(0);
    const messages = await kafka.consume("t");
    expect([messages.length, new Set(messages.map((one) => one.headers.event_id + one.value)).size]).toEqual([21, 20]);
  },
);

test.each([
  [
    "is missing",
    (kafka) => {
      kafka.editMetadata = ({ topics }) => Object.assign(topics[0], { errorCode: UNKNOWN_TOPIC, partitions: [] });
    },
    "topic t does not exist",
  ],
  [
    "may not be written",
    (kafka) => refuseWrites(kafka, () => TOPIC_AUTHORIZATION_FAILED),
    "TOPIC_AUTHORIZATION_FAILED",
  ],
])("a topic that %s pauses the sink, and nothing is lost", async (_, spoil, reason) => {
  const { kafka, app } = await setUp(numbered(3));
  spoil(kafka);
  const daemon = app.daemon();
  await eventually("the pause", () => daemon.stderr.includes("sink paused"));
  await daemon.stop("SIGKILL");
  expect(daemon.stderr).toContain(reason);
  kafka.editMetadata = kafka.intercept = undefined;
  expect([(await app.once()).code, await idsIn(kafka)]).toEqual([0, [0, 1, 2]]);
});

test("a broker that stalls does not hold up the end of a run", async () => {
  const { kafka, app, patience } = await setUp(numbered(3));
  kafka.intercept = ({ api }) => (api === "produce" ? new Promise(() => {}) : undefined);
  patience("200ms");
  expect((await app.once()).code).toBe(75);
});
