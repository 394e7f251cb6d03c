// Copies a table between two databases by examples/table-to-table.toml. Linux only. Usage: npx bun bench/table.ts [ROWS]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { program } from "../scripts/programs.ts";
import { startPostgres } from "../test/support/postgres.ts";
import { watchMemory } from "./support/process.ts";
import { project, report, secondsSince } from "./support/runner.ts";

const ROWS = Number(process.argv[2] ?? 1_000_000);
const TABLE = `create table customers (id bigint primary key, name text, email text, balance numeric(12, 2),
  notes jsonb, last_modified timestamptz);`;

const postgres = startPostgres("fsync = on");
process.on("exit", () => postgres.remove());
const source = await postgres.database(`${TABLE} insert into customers
  select n, 'Customer ' || n, md5(n::text) || '@example.org', n % 100000 / 7.0, jsonb_build_object('tier', n % 5),
    now() - (n * 7919::bigint % ${ROWS}) * interval '1 second' from generate_series(1, ${ROWS}) n`);

async function measure(name, start) {
  const target = await postgres.database(TABLE);
  const startedAt = performance.now();
  const child = start(target);
  const peakMemory = watchMemory(child.pid);
  await child.exited;
  const seconds = secondsSince(startedAt);
  const [{ count }] = await target.query("select count(*)::int from customers");
  return { name, rows: count, seconds, "rows/s": Math.round(count / seconds), "peak MB": peakMemory() };
}

const example = readFileSync(join(import.meta.dir, "../examples/table-to-table.toml"), "utf8");
const feedpipe = await measure("feedpipe", (target) =>
  project(
    example.replace(/\$\{(SOURCE|TARGET)\w+\}/g, (_all, side) => (side === "SOURCE" ? source : target).url),
  ).start("--once"),
);
const psql = (database, command, options) => Bun.spawn([program("psql"), "-qc", command, database.url], options);
const copy = await measure("psql \\copy", (target) =>
  psql(target, "\\copy customers from pstdin", { stdin: psql(source, "\\copy customers to pstdout").stdout }),
);
report([feedpipe, copy], {
  "every row arrives": feedpipe.rows === ROWS,
  "20,000 rows a second or more": feedpipe["rows/s"] >= 20_000,
  "peak RssAnon is under 300 MB": feedpipe["peak MB"] < 300,
});
