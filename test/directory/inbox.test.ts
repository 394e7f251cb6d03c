import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { HOUR, SECOND } from "../../src/base/clock.ts";
import { afterTest, eventually } from "../support/cleanup.ts";
import { CRASH, csvOf, Folder, numbers, rowsOf } from "./harness.ts";

/** Three pages. */
const IDS = numbers(4500);

function at(folder, commit, moment, action) {
  folder.onCommit = (number, now) => number === commit && now === moment && action();
}

async function crashAt(folder, commit, moment) {
  at(folder, commit, moment, () => {
    throw CRASH;
  });
  expect(await folder.poll().catch((error) => error)).toBe(CRASH);
  folder.onCommit = () => {};
  await folder.restart();
}

/** A folder on a file system other than the temporary folder's. */
function elsewhere() {
  const folder = fs.mkdtempSync("/dev/shm/feedpipe-test-");
  afterTest(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

// Commits 1 to 3 are a.csv, 4 is bad.json, 5 is c.csv and 6 ends the poll. Each move lies between two of them.
test.each([1, 2, 3, 4, 5, 6].flatMap((commit) => ["before", "after"].map((moment) => [moment, commit])))(
  "a crash %s commit %d neither loses nor repeats a row",
  async (moment, commit) => {
    const folder = new Folder();
    folder.drop("a.csv", csvOf(IDS));
    folder.drop("bad.json", "{");
    folder.drop("c.csv", csvOf(["last"]));
    await crashAt(folder, commit, moment);
    expect(await folder.poll()).toBe("done");
    expect(await folder.ids()).toEqual([...IDS, "last"]);
    expect(await folder.rejected()).toHaveLength(1);
    expect([".", ".done", ".failed"].map(folder.list)).toEqual([
      [".done", ".failed"],
      ["a.csv", "c.csv"],
      ["bad.json"],
    ]);
    expect(folder.state().cursor).toEqual([]);
  },
);

test("a full queue holds a file, which goes on from there", async () => {
  const folder = Object.assign(new Folder(), { maxQueue: 1 });
  folder.drop("a.csv", csvOf(IDS));
  const pages = [];
  while ((await folder.poll()) === "held") pages.push(await folder.ids());
  expect(pages.map((page) => page.length)).toEqual([2000, 2000, 500]);
  expect(pages.flat()).toEqual(IDS);
  expect(folder.list(".done")).toEqual(["a.csv"]);
});

test("large rows make short pages", async () => {
  const folder = Object.assign(new Folder(), { maxQueue: 1 });
  folder.drop("a.jsonl", `"${"x".repeat(300_000)}"\n`.repeat(10));
  await folder.poll();
  expect(await folder.events()).toHaveLength(4);
});

test("equal rows and files that come again are all sent, and nothing in done is overwritten", async () => {
  const folder = new Folder();
  const versions = [csvOf(["1", "1"]), csvOf(["1", "1"]), csvOf(["1", "2"])];
  for (const content of versions) {
    folder.drop("a.csv", content);
    await folder.poll();
  }
  const keys = (await folder.events()).map(({ entry_key }) => entry_key);
  expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 1, 0, 1, 4, 5]);
  const kept = folder.list(".done").map((name) => fs.readFileSync(folder.path(".done", name), "utf8"));
  expect(kept.sort()).toEqual(versions);
});

test("a name of the greatest length can come twice", async () => {
  const folder = new Folder();
  for (const id of ["1", "2"]) {
    folder.drop(`${"é".repeat(125)}.csv`, csvOf([id]));
    await folder.poll();
  }
  expect(folder.list(".done")).toHaveLength(2);
});

test("a file that grows midway goes on where it was, half a row included", async () => {
  const folder = new Folder();
  folder.drop("a.csv", `${csvOf(IDS)}45`);
  at(folder, 2, "after", () => fs.appendFileSync(folder.path("a.csv"), `00,x\n${rowsOf(["4501"])}`));
  await folder.poll();
  expect(await folder.ids()).toEqual(numbers(4502));
  expect(await folder.rejected()).toEqual([]);
});

test("a file that is rewritten midway is a new file, and no page mixes the two", async () => {
  const folder = new Folder();
  const others = numbers(4500, 10_000);
  folder.drop("a.csv", csvOf(IDS));
  at(folder, 1, "after", () => folder.drop("a.csv", csvOf(others)));
  await folder.poll();
  expect(await folder.ids()).toEqual([...numbers(2000), ...others]);
  expect(folder.logged("is read from its start")).toHaveLength(1);
});

test.each([1, 3])(
  "a file that is replaced after commit %d is read to its end, and then the new one",
  async (commit) => {
    const folder = new Folder();
    folder.drop("a.csv", csvOf(IDS));
    folder.drop(".next", csvOf(["new"]));
    at(folder, commit, "after", () => fs.renameSync(folder.path(".next"), folder.path("a.csv")));
    await folder.poll();
    expect(await folder.ids()).toEqual([...IDS, "new"]);
    expect(folder.list()).toEqual([".done"]);
  },
);

test("a file that takes the name of a committed one during a crash is sent", async () => {
  const folder = new Folder();
  folder.drop("a.csv", csvOf(["1"]));
  await crashAt(folder, 1, "after");
  folder.drop("a.csv", csvOf(["2"]));
  await folder.poll();
  expect(await folder.ids()).toEqual(["1", "2"]);
});

test("a half-read file keeps its place while an older one is read, and is missed if it goes", async () => {
  const folder = new Folder();
  folder.drop("b.csv", csvOf(IDS));
  await crashAt(folder, 1, "after");
  folder.drop("z.csv", csvOf(["older"]));
  fs.utimesSync(folder.path("z.csv"), 1000, 1000);
  await crashAt(folder, 3, "after");
  expect(await folder.ids()).toEqual([...numbers(2000), "older", ...numbers(2000, 2000)]);
  fs.rmSync(folder.path("b.csv"));
  await folder.poll();
  expect(folder.logged("taken away")).toEqual([expect.stringContaining("row=4001")]);
});

test("a file is read only once it has stood still for settle", async () => {
  const folder = new Folder('settle = "5s"');
  const untilWaiting = () => eventually("a wait", () => folder.clock.timers.size > 0);
  folder.drop("a.csv", csvOf(["1"]));
  const polled = folder.poll();
  await untilWaiting();
  fs.appendFileSync(folder.path("a.csv"), rowsOf(["2"]));
  await folder.clock.advance(5 * SECOND);
  await untilWaiting();
  expect(folder.commits).toBe(0);
  await folder.clock.advance(5 * SECOND);
  await polled;
  expect(await folder.ids()).toEqual(["1", "2"]);
});

test("a file that never stands still is left, and holds up no other", async () => {
  const folder = new Folder('settle = "5s"');
  folder.drop("a.csv", csvOf(["1"]));
  folder.drop("b.csv", csvOf(["2"]));
  const polled = folder.poll();
  for (let wait = 0; wait < 3; wait++) {
    await eventually("a wait", () => folder.clock.timers.size > 0);
    fs.appendFileSync(folder.path("a.csv"), rowsOf(["1"]));
    await folder.clock.advance(5 * SECOND);
  }
  expect(await polled).toBe("done");
  expect(await folder.ids()).toEqual(["2"]);
  expect(folder.logged("still changing")).toHaveLength(1);
});

test("a stop ends the wait for settle", async () => {
  const [folder, stop] = [new Folder('settle = "1h"'), new AbortController()];
  folder.drop("a.csv", csvOf(["1"]));
  const polled = folder.poll(stop.signal);
  await eventually("a wait", () => folder.clock.timers.size > 0);
  stop.abort();
  expect([await polled, folder.list()]).toEqual(["aborted", ["a.csv"]]);
});

test("an empty file waits an hour for its writer", async () => {
  const folder = new Folder();
  folder.drop("a.csv", "");
  await folder.poll();
  await folder.poll();
  expect([folder.list(), folder.logged("an empty file").length]).toEqual([["a.csv"], 1]);
  await folder.clock.advance(2 * HOUR);
  await folder.poll();
  expect(folder.list(".done")).toEqual(["a.csv"]);
});

test("pattern ignores letter case; dotfiles, uploads, subfolders and broken links are left", async () => {
  const folder = new Folder('pattern = "*.csv*"');
  const left = [".a.csv", "a.csv.part", "a.json", "~$a.csv"];
  for (const name of [...left, "B.CSV"]) folder.drop(name, csvOf([name]));
  fs.mkdirSync(folder.path("sub.csv"));
  fs.symlinkSync("nowhere", folder.path("link.csv"));
  await folder.poll();
  expect(await folder.ids()).toEqual(["B.CSV"]);
  expect(folder.list()).toEqual([...left, ".done", "link.csv", "sub.csv"].sort());
});

test.each([
  ['backfill = "none"', undefined],
  ["backfill = 1", undefined],
  ["", 'type = "webhook"\nurl = "http://127.0.0.1/hook"'],
])("no backfill setting keeps a row from a sink: %s %s", async (keys, sink) => {
  const folder = new Folder(keys, sink);
  folder.drop("a.csv", csvOf(["1", "2"]));
  await folder.poll();
  expect(await folder.ids()).toEqual(["1", "2"]);
});

test("a file that cannot be moved fails the poll, and is not sent again", async () => {
  const folder = new Folder('done = "archive"');
  const archive = join(folder.root, "archive");
  folder.drop("a.csv", csvOf(["1"]));
  at(folder, 1, "after", () => fs.writeFileSync(archive, "in the way"));
  expect([await folder.poll(), await folder.poll()]).toEqual(["failed", "failed"]);
  expect(folder.state().error).toContain(archive);
  fs.rmSync(archive);
  await folder.poll();
  expect([await folder.ids(), fs.readdirSync(archive)]).toEqual([["1"], ["a.csv"]]);
});

test.if(process.platform === "linux")("done may lie on another file system", async () => {
  const done = elsewhere();
  const folder = new Folder(`done = "${done}"`);
  expect(fs.statSync(done).dev).not.toBe(fs.statSync(folder.inbox).dev);
  fs.writeFileSync(join(done, "a.csv"), "earlier");
  folder.drop("a.csv", csvOf(["1"]));
  await crashAt(folder, 1, "after");
  await folder.poll();
  const kept = fs.readdirSync(done).map((name) => fs.readFileSync(join(done, name), "utf8"));
  expect([kept.sort(), folder.list(), await folder.ids()]).toEqual([["earlier", csvOf(["1"])], [], ["1"]]);
});

test("a missing folder, or done as the folder itself, fails the poll", async () => {
  const folder = new Folder('done = "inbox/"');
  folder.drop("a.csv", csvOf(["1"]));
  await folder.poll();
  expect([folder.state().error, await folder.ids()]).toEqual([expect.stringContaining("done is the folder"), []]);
  fs.rmSync(folder.inbox, { recursive: true });
  await folder.poll();
  expect(folder.state().error).toBe(`there is no folder ${folder.inbox}`);
});

test.each([
  ['pattern = "sub/*.csv"', "names only"],
  ['csv.delimiter = ";;"', "one character"],
  ['csv.encoding = "ansi"', "expected an encoding"],
  ['csv.header = ["a", "a"]', "twice"],
  ['csv.delimeter = ";"', 'nearest known one is "delimiter"'],
])("%s is refused", (keys, message) => {
  expect(() => new Folder(keys)).toThrow(message);
});
