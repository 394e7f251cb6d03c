// Moves a CSV file to a file sink, beside psql's \copy of the same file. Linux only. Usage: npx bun bench/csv.ts
import { appendFileSync, createReadStream, existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { program } from "../scripts/programs.ts";
import { startPostgres } from "../test/support/postgres.ts";
import { watchMemory } from "./support/process.ts";
import { project, report } from "./support/runner.ts";

const COLUMNS = ["id", "customer", "email", "city", "amount", "ordered", "status", "note"];
const CITIES = ["Köln", '"Portland, OR"', "São Paulo", "Leeds", "東京"];

function line(id) {
  const note = id % 50 === 0 ? '"said ""call first""\nand left"' : `order ${id.toString(36)} by the web shop`;
  const ordered = new Date(Date.UTC(2026, 0, 1) + id * 1000).toISOString();
  return `${id},Customer ${id % 9973},c${id}@example.org,${CITIES[id % 5]},${(id % 99991) / 100},${ordered},paid,${note}\n`;
}

function writeCsv(path, rows) {
  writeFileSync(path, `${COLUMNS.join()}\n`);
  for (let from = 0; from < rows; from += 10_000)
    appendFileSync(path, Array.from({ length: 10_000 }, (_, index) => line(from + index)).join(""));
}

async function timed(tool, rows, child) {
  const start = performance.now();
  const peakMemory = watchMemory(child.pid);
  if ((await child.exited) !== 0) throw new Error(`${tool} failed`);
  const seconds = (performance.now() - start) / 1000;
  const cpu = Number(child.resourceUsage().cpuTime.total) / 1e6;
  return {
    tool,
    rows,
    seconds: Number(seconds.toFixed(1)),
    "CPU s": Number(cpu.toFixed(1)),
    "rows/s": Math.round(rows / seconds),
    "peak MB": peakMemory(),
  };
}

async function isEachRowOnceInOrder(path, rows) {
  let next = 0;
  for await (const event of createInterface(createReadStream(path)))
    if (JSON.parse(event).data.id !== String(next++)) return false;
  return next === rows;
}

async function measure(rows) {
  const app = project(
    '[[feed]]\ntype = "directory"\nurl = "inbox"\nsettle = "0s"\n[sink.out]\ntype = "file"\npath = "out.jsonl"',
  );
  const [dropped, done] = ["inbox", "inbox/.done"].map((folder) => join(app.folder, folder, "orders.csv"));
  mkdirSync(join(app.folder, "inbox"));
  writeCsv(dropped, rows);
  const megabytes = Math.round(statSync(dropped).size / 1e6);
  const result = await timed("feedpipe", rows, app.start("--once"));
  const exact = existsSync(done) && (await isEachRowOnceInOrder(join(app.folder, "out.jsonl"), rows));
  return [{ ...result, "file MB": megabytes, exact }, done];
}

/** CPU and memory are psql's own, without the server's. */
async function measureCopy(path, rows) {
  const server = startPostgres("fsync = on");
  try {
    const { url, query } = await server.database(`create table orders (${COLUMNS.map((name) => `${name} text`)})`);
    const command = [program("psql"), "-qX", url, "-c", `\\copy orders from '${path}' csv header`];
    const result = await timed("psql \\copy", rows, Bun.spawn(command, { stderr: "inherit" }));
    const [{ count }] = await query("select count(*)::int from orders");
    return { ...result, exact: count === rows };
  } finally {
    server.remove();
  }
}

const [[small], [large, file]] = [await measure(100_000), await measure(1_000_000)];
report([small, large, await measureCopy(file, large.rows)], {
  "each row arrives once, in order": small.exact && large.exact,
  "at least 20,000 rows a second": large["rows/s"] >= 20_000,
  "peak RssAnon is under 300 MB": large["peak MB"] < 300,
});
