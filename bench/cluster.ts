// Three nodes share many feeds, and then one is killed. Linux only. Usage: npx bun bench/cluster.ts [FEEDS]
import { startPostgres } from "../test/support/postgres.ts";
import { startFleet } from "./support/feeds.ts";
import { startHec } from "./support/hec.ts";
import { cpuSeconds, watchMemory } from "./support/process.ts";
import { project, report, secondsSince, until } from "./support/runner.ts";

const FEEDS = Number(process.argv[2] ?? 100_000);

const postgres = startPostgres("fsync = on\nshared_preload_libraries = 'pg_stat_statements'");
process.on("exit", () => postgres.remove());
const database = await postgres.database("create extension pg_stat_statements");
const [fleet, hec] = [startFleet(FEEDS), startHec()];
const shares = async () =>
  (await database.query("select count(*)::int from feedpipe_leases group by node").catch(() => [])).map(
    (row) => row.count,
  );
const sharedAmong = (nodes) => async () => {
  await Bun.sleep(400);
  const counts = await shares();
  return (
    counts.length === nodes &&
    counts.reduce((a, b) => a + b) === FEEDS &&
    Math.max(...counts) - Math.min(...counts) <= 1
  );
};

async function snapshot() {
  const [totals] = await database.query(`select sum(calls)::float8 as statements, sum(wal_bytes)::float8 as wal,
    array(select pid from pg_stat_activity where pid <> pg_backend_pid()) as pids
    from pg_stat_statements where query like '%feedpipe_%' and query not like 'select count%'`);
  const cpu = new Map([...totals.pids].map((pid) => [pid, cpuSeconds(pid)]));
  return { ...totals, cpu, polls: fleet.polls, at: performance.now() };
}

async function measure(phase, work) {
  const before = await snapshot();
  await work();
  const after = await snapshot();
  const polls = after.polls - before.polls;
  const cpu = after.cpu.entries().reduce((sum, [pid, seconds]) => sum + seconds - (before.cpu.get(pid) ?? 0), 0);
  return {
    phase,
    seconds: secondsSince(before.at),
    polls,
    "statements a poll": +((after.statements - before.statements) / polls).toFixed(2),
    "database CPU ms a poll": +((cpu * 1000) / polls).toFixed(3),
    "WAL bytes a poll": Math.round((after.wal - before.wal) / polls),
  };
}

const nodes = [1, 2, 3].map(() => project(`state_url = "${database.url}"\n${fleet.block}${hec.block}`).start());
const peaks = nodes.map(({ pid }) => watchMemory(pid));
const first = await measure("first poll", () => until(() => fleet.polls >= FEEDS));
await until(sharedAmong(3));
// Second polls begin a tenth of the interval after the first.
await Bun.sleep(35_000);
const steady = await measure("steady", () => Bun.sleep(60_000));
const [{ megabytes }] = await database.query(
  "select (pg_total_relation_size('feedpipe_rows') / 1e6)::int as megabytes",
);
console.log(`shares ${await shares()}; peak MB ${peaks.map((peak) => peak())}; state ${megabytes} MB`);
await until(() => hec.distinct() >= fleet.news - 1, 10);

const killedAt = performance.now();
nodes[0].kill("SIGKILL");
await until(sharedAmong(2));
const takeover = secondsSince(killedAt);
for (const node of nodes) node.kill("SIGKILL");
report([first, steady], { [`a dead node's feeds move within 30 s (${takeover} s)`]: takeover <= 30 });
