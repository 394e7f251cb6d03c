import { expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { jsonLines } from "../support/servers.ts";
import { csvOf, numbers } from "./harness.ts";

const feed = (keys) => `[[feed]]\nname = "inbox"\ntype = "directory"\nurl = "inbox"\n${keys}\n`;
const listing = (app, folder) => readdirSync(join(app.folder, folder), { recursive: true }).sort();

test("--once waits out settle, sends the rows, and lists what it could not read", async () => {
  const app = project(feed('settle = "200ms"'));
  app.write("inbox/a.CSV", Buffer.from("\ufeffid;name\r\n1;Zoë\r\n2\r\n", "utf16le"));
  app.write("inbox/b.csv", Buffer.from("name\nZoë\n", "latin1"));
  const run = await app.once();
  expect(run.events()).toMatchObject([{ position: { file: "a.CSV", row: 2 }, data: { id: "1", name: "Zoë" } }]);
  expect(run.code).toBe(1);
  expect(listing(app, "inbox")).toEqual([".done", ".done/a.CSV", ".failed", ".failed/b.csv"]);
  const rejected = (await app.command("rejected")).events().map(({ event }) => event.position);
  expect(rejected).toEqual([{ file: "a.CSV", row: 3 }, { file: "b.csv" }]);

  app.configure(feed('settle = "0s"\ncsv.encoding = "windows-1252"'));
  app.write("inbox/b.csv", readFileSync(join(app.folder, "inbox/.failed/b.csv")));
  const again = await app.once();
  expect([again.code, again.events().map(({ data }) => data)]).toEqual([0, [{ name: "Zoë" }]]);
});

test("preview and check --connect wait for nothing, and move and create nothing", async () => {
  const app = project(feed('settle = "1h"'));
  app.write("inbox/a.csv", csvOf(["1", "2"]));
  app.write("inbox/b.json", "{");
  const [preview, check] = [await app.command("preview"), await app.command("check", "--connect")];
  expect(preview.events().map(({ data }) => data.id)).toEqual(["1", "2"]);
  expect(preview.stderr).toContain("b.json: the file is not one JSON document");
  expect(check.stdout).toContain("feed inbox: read 2 items");
  expect(listing(app, ".")).toEqual(["config.toml", "inbox", "inbox/a.csv", "inbox/b.json"]);
});

test("kill -9 again and again: each row becomes exactly one event", async () => {
  const app = project(`${feed('settle = "0s"\ninterval = "100ms"')}[sink.out]\ntype = "file"\npath = "out.jsonl"`);
  const files = [numbers(30_000), ...numbers(40).map((file) => numbers(250, 30_000 + file * 250))];
  for (const [index, ids] of files.entries()) app.write(`inbox/${100 + index}.csv`, csvOf(ids));
  const out = join(app.folder, "out.jsonl");
  const written = () => statSync(out, { throwIfNoEntry: false })?.size ?? 0;
  const left = () => readdirSync(join(app.folder, "inbox")).filter((name) => name.endsWith(".csv")).length;

  const moments = [() => written() > 0, () => written() > 3e6, () => left() < 41, () => left() < 30, () => left() < 15];
  for (const hasCome of moments) {
    const daemon = app.daemon();
    await eventually("progress", hasCome);
    await daemon.stop("SIGKILL");
  }
  expect((await app.once()).code).toBe(0);

  // A batch that was written but not yet confirmed comes again, with the same event_id.
  const byEventId = new Map(jsonLines(readFileSync(out, "utf8")).map(({ event_id, data }) => [event_id, data.id]));
  expect([...byEventId.values()]).toEqual(files.flat());
  expect([left(), listing(app, "inbox/.done").length]).toEqual([0, files.length]);
});
