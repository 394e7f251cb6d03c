import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { fateOf, oneSink, queued } from "../routes/one-sink.ts";
import { tempFolder } from "../support/cleanup.ts";
import { jsonLines } from "../support/servers.ts";
import { sinkContract } from "./contract.ts";

const block = (path) => `[sink.out]\ntype = "file"\npath = "${path}"\n`;
const read = (path) => fs.readFileSync(path, "utf8");

sinkContract("file", () => {
  const path = join(tempFolder(), "events.jsonl");
  return {
    block: block(path),
    arrived: () => (fs.existsSync(path) ? jsonLines(read(path)) : []),
    down: () => fs.mkdirSync(path),
    up: () => fs.rmdirSync(path),
  };
});

async function fileSink(name = "events.jsonl", folder = tempFolder()) {
  return { folder, path: join(folder, name), ...(await oneSink(block(name), folder)) };
}

const [A, B] = ['{"title":"a"}\n', '{"title":"b"}\n'];
const [a, b] = [queued({ title: "a" }), queued({ title: "b" })];

test("the path starts at the config's folder, and what is missing is created, closed to others", async () => {
  const { path, send } = await fileSink("logs/feeds/events.jsonl");
  expect(fateOf(await send(a, b))).toBe("delivered delivered");
  expect([read(path), fs.statSync(path).mode & 0o027]).toEqual([A + B, 0]);
});

test.each([
  ["a torn event is cut off", `${A}{"title":"ž`, A],
  ["so is a torn first line", '{"ti', ""],
  ["so is a torn XML event", `${A}"<item>`, A],
  ["so are a batch's worth of zeros", A + "\0".repeat(2_000_000), A],
  ["a whole event is ended", A.trim(), A],
  ["someone else's text is ended", "# my notes", "# my notes\n"],
])("the last line: %s", async (_, before, kept) => {
  const { path, send } = await fileSink();
  fs.writeFileSync(path, before);
  await send(b);
  expect(read(path)).toBe(kept + B);
});

const rename = (path) => fs.renameSync(path, `${path}.1`);

test.each([
  ["nocreate", [rename]],
  ["create", [rename, (path) => fs.writeFileSync(path, "")]],
  ["copytruncate", [(path) => fs.copyFileSync(path, `${path}.1`), (path) => fs.truncateSync(path)]],
])("a rotation such as logrotate's %s is followed", async (_, steps) => {
  const { path, send } = await fileSink();
  await send(a);
  for (const step of steps) step(path);
  await send(b);
  expect([read(`${path}.1`), read(path)]).toEqual([A, B]);
});

test("two sinks can share a file, under any name", async () => {
  const first = await fileSink();
  fs.symlinkSync(first.path, join(first.folder, "link"));
  const second = await fileSink("link", first.folder);
  const sendMany = async ({ send }, title) => {
    for (let batch = 0; batch < 10; batch++) await send(queued({ title, text: "x".repeat(500_000) }));
  };
  await Promise.all([sendMany(first, "a"), sendMany(second, "b")]);
  const titles = jsonLines(read(first.path)).map(({ title }) => title);
  expect(titles.sort().join("")).toBe("a".repeat(10) + "b".repeat(10));
});

test("a batch that does not fit leaves none of its lines behind", async () => {
  const { folder, path } = await fileSink();
  fs.writeFileSync(path, A);
  const script = `import { fileSink } from "${import.meta.dir}/../../src/sinks/file.ts";
    const sink = fileSink.open({ path: "events.jsonl" }, { folder: "${folder}" });
    console.log((await sink.send(Array(1000).fill({ body: Buffer.from("{}") }))).hold.reason);`;
  const limited = 'trap "" XFSZ; ulimit -f 1; exec "$0" -e "$1"';
  const { stdout } = Bun.spawnSync(["sh", "-c", limited, process.execPath, script]);
  expect([stdout.toString(), read(path)]).toEqual([expect.stringContaining("EFBIG"), A]);
});

test("check creates nothing, and finds a path that cannot be a file", async () => {
  const { folder, check } = await fileSink("logs/events.jsonl");
  await check();
  expect(fs.readdirSync(folder)).toEqual([]);
  fs.writeFileSync(join(folder, "logs"), "");
  await expect(check()).rejects.toThrow("not a directory");
  await expect((await fileSink(".")).check()).rejects.toThrow("is not a regular file");
});
