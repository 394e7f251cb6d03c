import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { LevelTables } from "../../src/store/level.ts";
import { coded } from "../delivery/model-hec.ts";
import { feedBlock, hecBlock, Rig } from "../delivery/rig.ts";
import { project } from "../support/binary.ts";
import { eventually, tempFolder } from "../support/cleanup.ts";
import { numbered, rssFeed } from "../support/feeds.ts";
import { hecReply, startHec } from "../support/servers.ts";
import { storeContract } from "./contract.ts";
import { levelState } from "./level-state.ts";

storeContract("LevelDB", levelState);

const noise = (length) => randomBytes(length / 2).toString("hex");
const filesIn = (folder, ending) =>
  fs.readdirSync(folder).flatMap((name) => (name.endsWith(ending) ? join(folder, name) : []));

function garble(file) {
  const bytes = fs.readFileSync(file);
  bytes[bytes.length >> 1] ^= 1;
  fs.writeFileSync(file, bytes);
}

/** A state with queued events, which a killed daemon left in the write log. */
async function crashed() {
  const hec = startHec();
  hec.intercept = () => hecReply(503, 9, "Server is busy");
  const app = project(`drain_timeout = "2s"\n[[feed]]\nurl = "feed.xml"\n${hec.block("health_events = false")}`);
  app.write("feed.xml", rssFeed(numbered(5).map((title) => ({ title, text: noise(20_000) }))));
  const daemon = app.daemon();
  await eventually("a first try", () => hec.requests.length > 0);
  await daemon.stop("SIGKILL");
  hec.intercept = undefined;
  const state = join(app.folder, "config.state");
  return { app, hec, state, level: join(state, "level") };
}

/** Opening the state moves what the log holds into a table. */
async function tableOf({ app, level }) {
  await app.command("rejected");
  return filesIn(level, ".ldb")[0];
}

test.each([
  ["CURRENT is missing", ({ level }) => fs.rmSync(join(level, "CURRENT"))],
  ["the database folder is missing", ({ level }) => fs.rmSync(level, { recursive: true })],
  ["the write log is missing", ({ level }) => fs.rmSync(filesIn(level, ".log")[0])],
  ["the write log is garbled", ({ level }) => garble(filesIn(level, ".log")[0])],
  ["a table is missing", async (crash) => fs.rmSync(await tableOf(crash))],
  ["a queued event is garbled", async (crash) => garble(await tableOf(crash))],
])("when %s, every run says that the state is damaged and sends nothing", async (_, damage) => {
  const crash = await crashed();
  await damage(crash);
  for (const { code, stderr } of [await crash.app.once(), await crash.app.daemon().exited]) {
    expect(stderr).toContain(`the state in ${crash.state} is damaged`);
    expect(code).toBe(78);
  }
  expect(crash.hec.entries()).toEqual([]);
});

test("after a garbled write log, the advice in the error gets feedpipe going again", async () => {
  const { app, hec, state, level } = await crashed();
  garble(filesIn(level, ".log")[0]);
  const [, ...named] = /delete (\S+) and (\S+)\)/.exec((await app.once()).stderr);
  for (const file of named) fs.rmSync(file);
  expect((await app.once()).code).toBe(0);
  expect(hec.entries()).toHaveLength(5);
  expect(fs.readdirSync(state).filter((name) => name.startsWith("damaged-logs"))).toHaveLength(1);
});

test("a crash alone is no damage, and its leftovers are removed", async () => {
  const { app, hec, state } = await crashed();
  fs.mkdirSync(join(state, "kept-1"));
  expect((await app.once()).code).toBe(0);
  expect(hec.entries()).toHaveLength(5);
  expect(fs.readdirSync(state).sort()).toEqual(["level", "seal.json"]);
});

test("a state of a newer format is refused", async () => {
  const folder = tempFolder();
  fs.writeFileSync(join(folder, "seal.json"), '{"format":99,"writes":0}');
  await expect(new LevelTables(folder, true).open()).rejects.toThrow("run a newer feedpipe");
});

test("disk use falls after a backlog drains", async () => {
  const folder = tempFolder();
  const used = () => filesIn(join(folder, "level"), "").reduce((sum, file) => sum + fs.statSync(file).size, 0);
  const rig = new Rig(() => new LevelTables(folder, true));
  rig.feeds.news = numbered(120).map((title) => ({ title, text: noise(100_000) }));
  rig.hec.intercept = () => coded(503, 9);
  await rig.start(feedBlock("news") + hecBlock());
  await rig.stop(0);
  expect(used()).toBeGreaterThan(10_000_000);
  rig.hec.intercept = () => undefined;
  await rig.start(feedBlock("news") + hecBlock());
  await rig.stop();
  expect(rig.hec.titles()).toHaveLength(120);
  expect(used()).toBeLessThan(1_000_000);
});
