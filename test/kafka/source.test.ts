import { describe, expect, test } from "bun:test";
import { IS_CONTROL, IS_TRANSACTIONAL } from "@platformatic/kafka";
import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { startKafka, startMockCluster } from "../support/kafka.ts";
import { jsonLines, startHec } from "../support/servers.ts";
import { batchAt, serveBatches } from "./wire.ts";

const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const dataOf = (run) => run.events().map(({ data }) => data);
const rejectedOf = async (app) => jsonLines((await app.command("rejected")).stdout);

async function setUp(keys = "", options = {}) {
  const kafka = await startKafka(options);
  return { kafka, app: project(kafka.feed("t", keys)) };
}

describe("messages", () => {
  test("become events with their key, time, headers and position", async () => {
    const { kafka, app } = await setUp();
    await kafka.produceKeyed("t", [["order-7", { total: 3 }]], { partition: 2, args: ["-H", "trace=abc"] });
    const [event] = (await app.once()).events();
    expect(event).toMatchObject({
      feed: { name: "t", url: `kafka://${kafka.brokers[0]}/t` },
      id: "order-7",
      position: { topic: "t", partition: 2, offset: 0 },
      extensions: { trace: "abc" },
      data: { total: 3 },
    });
    expect(Math.abs(Date.parse(event.published) - Date.now())).toBeLessThan(60_000);
  });

  test("may be text, large integers, tombstones or copies, and have binary keys", async () => {
    const { kafka, app } = await setUp();
    const values = ["Žluť 🐟", '{"cut', '{"n":12345678901234567890}', "7", null, "same", "same"];
    await kafka.produceKeyed(
      "t",
      values.map((value) => [Buffer.from([0xff]), value]),
      { partition: 0 },
    );
    const run = await app.once();
    expect(dataOf(run)).toEqual(["Žluť 🐟", '{"cut', { n: "12345678901234567890" }, 7, null, "same", "same"]);
    expect(new Set(run.events().map(({ entry_key }) => entry_key)).size).toBe(values.length);
    expect(run.events()[0].id).toBe("base64:/w==");
  });

  test("are read in every compression", async () => {
    const { kafka, app } = await setUp();
    const values = upTo(300).map((n) => ({ n, text: "again and ".repeat(50) }));
    const codecs = ["gzip", "snappy", "lz4", "zstd"];
    for (const codec of codecs) await kafka.produce("t", values, { args: ["-z", codec] });
    let fetched = 0;
    kafka.intercept = async ({ api, forward }) => {
      if (api !== "fetch") return undefined;
      const reply = await forward();
      fetched += reply.length;
      return reply;
    };
    expect(dataOf(await app.once())).toEqual(codecs.flatMap(() => values));
    expect(fetched).toBeLessThan(JSON.stringify(values).length / 2);
  });

  test("that cannot be read are rejected alone, with their position", async () => {
    const { kafka, app } = await setUp('max_size = "1KB"');
    await kafka.produce("t", [
      "a",
      Buffer.from([0xc3, 0x28]),
      "x".repeat(1001),
      "[".repeat(300) + "]".repeat(300),
      "b",
    ]);
    const run = await app.once();
    expect([run.code, dataOf(run)]).toEqual([1, ["a", "b"]]);
    const rejected = await rejectedOf(app);
    expect(rejected.map(({ reason }) => reason)).toEqual([
      "partition 0, offset 1: the value is not UTF-8 text",
      "partition 0, offset 2: the value is larger than max_size (1000 bytes)",
      expect.stringMatching(/^partition 0, offset 3: .* nesting limit/),
    ]);
    expect(rejected[0].event).toMatchObject({ position: { partition: 0, offset: 1 }, data: "base64:wyg=" });
  });
});

describe("batches", () => {
  const inTransaction = (producerId) => ({ attributes: IS_TRANSACTIONAL, producerId });
  const marker = (offset, producerId) =>
    batchAt(offset, ["marker"], { attributes: IS_TRANSACTIONAL | IS_CONTROL, producerId });

  test("hide markers and aborted transactions", async () => {
    const { kafka, app } = await setUp();
    const batches = [
      batchAt(0, ["committed before"], inTransaction(1)),
      marker(1, 1),
      batchAt(2, ["aborted", "aborted"], inTransaction(1)),
      batchAt(4, ["of another"], inTransaction(2)),
      batchAt(5, ["aborted"], inTransaction(1)),
      marker(6, 1),
      batchAt(7, ["committed after"], inTransaction(1)),
      marker(8, 1),
      marker(9, 2),
    ];
    serveBatches(kafka, batches, 10, [[1, 2]]);
    const run = await app.once();
    expect([run.code, dataOf(run)]).toEqual([0, ["committed before", "of another", "committed after"]]);
  });

  test("may have gaps, be cut off, and pass the end that the poll began with", async () => {
    const { kafka, app } = await setUp();
    const batches = [
      batchAt(3, ["a"], { last: 9 }),
      batchAt(20, ["b", "c"], { last: 29 }),
      batchAt(30, ["d"]).subarray(0, 40),
    ];
    serveBatches(kafka, batches, 21);
    expect(dataOf(await app.once())).toEqual(["a", "b"]);
    serveBatches(kafka, batches, 30);
    const run = await app.once();
    expect([run.code, dataOf(run)]).toEqual([0, ["c"]]);
  });

  test("that are damaged are rejected, and the next is read", async () => {
    const { kafka, app } = await setUp();
    const damaged = batchAt(0, ["a", "b"]);
    damaged[damaged.length - 2] ^= 1;
    serveBatches(kafka, [damaged, batchAt(2, ["c"], { time: 2 ** 60 })], 3);
    expect(dataOf(await app.once())).toEqual(["c"]);
    expect(await rejectedOf(app)).toMatchObject([
      { reason: expect.stringMatching(/offsets 0 to 1 .* wrong checksum/) },
    ]);
  });

  test("that never come, or have an old format, fail the poll", async () => {
    const { kafka, app } = await setUp();
    serveBatches(kafka, [], 5);
    expect(await app.once()).toMatchObject({ code: 1, stderr: expect.stringContaining("sent nothing for offset 0") });
    serveBatches(kafka, [batchAt(0, ["a"]).fill(1, 16, 17)], 5);
    expect(await app.once()).toMatchObject({ code: 1, stderr: expect.stringContaining("message format") });
  });
});

describe("offsets", () => {
  test("carry on across runs, on every broker and in order, until the feed is forgotten", async () => {
    const { kafka, app } = await setUp("", { brokers: 3 });
    for (const partition of upTo(4)) await kafka.produce("t", upTo(1500), { partition });
    const first = await app.once();
    const byPartition = Object.groupBy(first.events(), ({ position }) => position.partition);
    expect(Object.values(byPartition).map((events) => events.map(({ data }) => data))).toEqual(
      upTo(4).map(() => upTo(1500)),
    );
    await kafka.produce("t", ["later"], { partition: 3 });
    expect((await app.once()).events()).toMatchObject([{ data: "later", backfill: false }]);
    expect(await app.once()).toMatchObject({ code: 0, stdout: "" });
    await app.command("forget", "t");
    expect((await app.once()).events()).toHaveLength(6001);
  });

  test.each([
    ['"none"', []],
    ["3", ["c", "d", "e"]],
    ["9", ["a", "b", "c", "d", "e"]],
  ])("start where backfill = %s says", async (backfill, expected) => {
    const { kafka, app } = await setUp(`backfill = ${backfill}`);
    await kafka.produce("t", ["a"], { partition: 3 });
    await kafka.produce("t", ["b", "c"], { partition: 1 });
    await kafka.produce("t", ["d", "e"], { partition: 0 });
    expect(dataOf(await app.once()).sort()).toEqual(expected);
    await kafka.produce("t", ["later"], { partition: 2 });
    expect(dataOf(await app.once())).toEqual(["later"]);
  });

  test("of a new partition start at its beginning, whatever backfill says", async () => {
    const { kafka, app } = await setUp('backfill = "none"');
    kafka.editMetadata = ({ topics: [topic] }) => topic.partitions.splice(3);
    await app.once();
    await kafka.produce("t", ["a"], { partition: 3 });
    kafka.editMetadata = undefined;
    const run = await app.once();
    expect(dataOf(run)).toEqual(["a"]);
    expect(run.stderr).toContain("a new partition is read from its start feed=t partition=3");
  });

  test("that have expired move to the first message left, and the loss is logged", async () => {
    const { kafka, app } = await setUp();
    await app.once();
    await kafka.produce(
      "t",
      upTo(12).map(() => "x".repeat(600_000)),
    );
    const left = (await kafka.consume("t")).map(({ offset }) => offset);
    const run = await app.once();
    expect(run.events().map(({ position }) => position.offset)).toEqual(left);
    expect(run.stderr).toMatch(new RegExp(`WARN +messages expired before they were read .* missed=${left[0]}\n`));
  });

  test("that lie past the end go back to the start", async () => {
    const { kafka, app } = await setUp();
    serveBatches(kafka, [batchAt(99, ["old"])], 100);
    await app.once();
    kafka.intercept = undefined;
    await kafka.produce("t", ["new"]);
    const run = await app.once();
    expect([run.code, dataOf(run)]).toEqual([0, ["new"]]);
    expect(run.stderr).toContain("past the partition's end");
  });

  test("are dropped for another topic, cluster or topic id", async () => {
    const { kafka, app } = await setUp();
    await kafka.produce("t", ["a"]);
    await kafka.produce("u", ["b"]);
    const readAs = async (clusterId, topicId) => {
      kafka.editMetadata = (metadata) => Object.assign(Object.assign(metadata, { clusterId }).topics[0], { topicId });
      return dataOf(await app.once());
    };
    const [one, other] = [crypto.randomUUID(), crypto.randomUUID()];
    expect([await readAs("x", one), await readAs("x", one)]).toEqual([["a"], []]);
    expect([await readAs("x", other), await readAs("y", other)]).toEqual([["a"], ["a"]]);
    app.configure(kafka.feed("u", "", "t"));
    expect(await readAs("y", other)).toEqual(["b"]);
  });

  test("lose nothing and repeat no event through kill -9", async () => {
    const [kafka, hec] = [await startKafka(), startHec()];
    const app = project(kafka.feed("t") + hec.block());
    await kafka.produce("t", upTo(12_000), { args: ["-X", "batch.num.messages=500"] });
    for (const fetches of [6, 7, 6]) {
      let left = fetches;
      kafka.intercept = ({ api }) => void (api === "fetch" && --left === 0 && daemon.signal("SIGKILL"));
      const daemon = app.daemon();
      await daemon.exited;
    }
    expect((await app.once()).code).toBe(0);
    // A request that the kill cut off comes again, with the same ids.
    const events = new Map(hec.entries().map(({ event_id, data }) => [event_id, data]));
    expect([...events.values()]).toEqual(upTo(12_000));
  });
});

describe("trouble", () => {
  test("a daemon follows the topic by default, and through an outage", async () => {
    const { kafka, app } = await setUp();
    await kafka.produce("t", ["a"]);
    const daemon = app.daemon();
    await eventually("the first", () => daemon.stdout.includes('"a"'));
    kafka.down();
    await kafka.produce("t", ["b"]);
    await eventually("a complaint", () => daemon.stderr.includes(`broker ${kafka.brokers[0]}`));
    kafka.up();
    await eventually("the second", () => daemon.stdout.includes('"b"'));
    expect([(await daemon.stop()).code, dataOf(daemon)]).toEqual([0, ["a", "b"]]);
  });

  test("a leader that is down or missing fails the poll, and holds up no other partition", async () => {
    const { kafka, app } = await setUp("", { brokers: 2 });
    for (const partition of upTo(4)) await kafka.produce("t", [partition], { partition });
    kafka.editMetadata = ({ topics: [{ partitions }] }) => {
      [partitions[0].leaderId, partitions[1].leaderId] = [-1, -1];
    };
    const first = await app.once();
    expect([first.code, dataOf(first).sort()]).toEqual([1, [2, 3]]);
    expect(first.stderr).toContain("topic t, partition 0 has no leader");
    let leader = -1;
    kafka.editMetadata = ({ topics }) => {
      leader = topics[0].partitions[0].leaderId - 1;
    };
    await app.command("check", "--connect");
    kafka.down(leader);
    const second = await app.once();
    expect([second.code, dataOf(second).includes(0)]).toEqual([1, false]);
    kafka.up();
    expect([...dataOf(second), ...dataOf(await app.once())].sort()).toEqual([0, 1]);
  });

  test("a broker that stalls fails the poll after the timeout, and does not delay a stop", async () => {
    const { kafka, app } = await setUp('timeout = "200ms"');
    let stalled = 0;
    kafka.intercept = () => new Promise(() => stalled++);
    expect(await app.once()).toMatchObject({ code: 1, stderr: expect.stringContaining("no answer within 0.2s") });
    app.configure(`drain_timeout = "1h"\n${kafka.feed("t", 'timeout = "1h"\ninterval = "100ms"')}`);
    const daemon = app.daemon();
    await eventually("a request", () => stalled === 2);
    expect((await daemon.stop()).code).toBe(0);
  });
});

test("the mock itself serves too, with its older protocol, and preview leaves no offset", async () => {
  const cluster = await startMockCluster();
  try {
    await cluster.produce("t", ["a"]);
    const app = project(`[[feed]]\ntype = "kafka"\nbrokers = "${cluster.addresses}"\ntopic = "t"`);
    expect([dataOf(await app.command("preview")), dataOf(await app.once())]).toEqual([["a"], ["a"]]);
  } finally {
    cluster.stop();
  }
});
