import { expect, test } from "bun:test";
import { MINUTE, SECOND } from "../../src/base/clock.ts";
import { coded, hangUp, inTurn } from "../delivery/model-hec.ts";
import { feedBlock, hecBlock, startWith } from "../delivery/rig.ts";
import { numbered } from "../support/feeds.ts";

const SINK = hecBlock('ack_timeout = "30s"\nhealth_events = false');

const withAcks = (entries, prepare = () => {}, feeds = feedBlock("news", 'interval = "1s"')) =>
  startWith(entries, (rig) => prepare(Object.assign(rig.hec, { ackAfter: 5 * SECOND }), rig), feeds + SINK);

test("events leave the queue only once they are acknowledged", async () => {
  const rig = await withAcks(["a"]);
  await rig.run(4 * SECOND);
  expect(rig.sink().queued).toBe(1);
  await rig.run(MINUTE);
  expect(rig.sink().queued).toBe(0);
  expect(rig.hec.titles()).toEqual(["a"]);
});

test("after ack_timeout the same events go again, on a new channel", async () => {
  const rig = await withAcks(["a"], (hec) => Object.assign(hec, { intercept: inTurn(coded(200, 0, { ackID: 0 })) }));
  await rig.run(29 * SECOND);
  expect(rig.hec.batches).toHaveLength(1);
  await rig.run(10 * SECOND);
  const [first, second] = rig.hec.batches;
  expect(second.envelopes).toEqual(first.envelopes);
  expect(second.channel).not.toBe(first.channel);
  expect(rig.logged("ack_timeout")).toHaveLength(1);
  expect(rig.sink().queued).toBe(0);
});

test("a restarted indexer's ack 0 does not confirm the batch that it lost", async () => {
  const rig = await withAcks(["lost"], undefined, feedBlock("news") + feedBlock("late", 'interval = "1s"'));
  rig.hec.restart();
  rig.feeds.late = ["late"];
  await rig.run(20 * SECOND);
  expect(rig.sink().queued).toBe(1);
  await rig.run(MINUTE);
  expect(rig.hec.titles()).toEqual(["lost", "late", "lost"]);
  expect(rig.sink().queued).toBe(0);
});

test("failed polls repeat nothing", async () => {
  const rig = await withAcks(["a"], (hec) => Object.assign(hec, { interceptPoll: inTurn(hangUp, coded(503, 9)) }));
  await rig.run(MINUTE);
  expect(rig.hec.titles()).toEqual(["a"]);
  expect(rig.sink().queued).toBe(0);
});

test("polls carry the batch's channel and the load balancer's cookies", async () => {
  const cookies = { "set-cookie": ["AWSALB=node-1; Path=/", "other=2"] };
  const rig = await withAcks(["a"], (hec) => Object.assign(hec, { intercept: (batch) => hec.take(batch, cookies) }));
  await rig.run(MINUTE);
  const seen = new Set(rig.hec.polls.map(({ channel, headers }) => `${channel} ${headers.cookie}`));
  expect([...seen]).toEqual([`${rig.hec.batches[0].channel} AWSALB=node-1; other=2`]);
});

test("the head of a batch that failed part-way waits for its ack too", async () => {
  const refuses = ({ event }) => event.title === "bad";
  const rig = await withAcks(["tail", "bad", "head"], (hec) => Object.assign(hec, { refuses }));
  expect(rig.sink().queued).toBe(3);
  await rig.run(MINUTE);
  expect(rig.hec.titles()).toEqual(["head", "tail"]);
  expect(rig.sink()).toMatchObject({ queued: 0, rejected: 1 });
});

test("feeds wait for their acks side by side, on channels of their own", async () => {
  const names = numbered(5, "feed");
  const prepare = (_, { feeds }) => {
    for (const name of names) feeds[name] = [{ title: name, text: "x".repeat(860_000) }];
  };
  const rig = await withAcks([], prepare, names.map((name) => feedBlock(name)).join(""));
  expect(new Set(rig.hec.batches.map(({ channel }) => channel)).size).toBe(5);
  await rig.run(7 * SECOND);
  expect(rig.sink().queued).toBe(0);
});

test("a revision waits until the one before it is acknowledged", async () => {
  const rig = await withAcks([{ title: "first", id: "x" }]);
  rig.feeds.news = [{ title: "second", id: "x" }];
  await rig.run(4 * SECOND);
  expect([rig.sink().queued, rig.hec.titles()]).toEqual([2, ["first"]]);
  await rig.run(MINUTE);
  expect(rig.hec.titles()).toEqual(["first", "second"]);
});
