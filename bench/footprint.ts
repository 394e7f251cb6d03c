// The binary's size, its time to the first event, and an idle daemon. Linux only. Usage: npx bun bench/footprint.ts
import { readdirSync, readFileSync, statSync } from "node:fs";
import { startFeeds } from "./support/feeds.ts";
import { startHec } from "./support/hec.ts";
import { residentMegabytes } from "./support/process.ts";
import { BINARY, median, project, report, until } from "./support/runner.ts";

const IDLE_SECONDS = 120;

async function timeToFirstEvent() {
  const [feeds, hec] = [startFeeds(1, () => [0, 20]), startHec()];
  const app = project(feeds.block() + hec.block);
  const startedAt = performance.now();
  const daemon = app.start();
  while (hec.distinct() === 0) await Bun.sleep(1);
  daemon.kill("SIGKILL");
  return performance.now() - startedAt;
}

/** The scheduler's own count, since an idle process uses less than the usual clock ticks can show. */
const nanosecondsOf = (pid) =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, task) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8"), 10),
    0,
  );

const starts = [];
for (let round = 0; round < 11; round++) starts.push(await timeToFirstEvent());

const [feeds, hec] = [startFeeds(20, (feed) => [feed * 20, 20]), startHec()];
const { pid } = project(feeds.block() + hec.block).start();
await until(() => hec.distinct() === 400);
await Bun.sleep(10_000);
const before = nanosecondsOf(pid);
await Bun.sleep(IDLE_SECONDS * 1000);

const row = {
  "binary MB": Math.round(statSync(BINARY).size / 1e6),
  "first event ms": Math.round(median(starts)),
  "idle MB": residentMegabytes(pid),
  "idle % of a core": +((nanosecondsOf(pid) - before) / 1e7 / IDLE_SECONDS).toFixed(3),
};
report([row], {
  "the binary is under 75 MB": row["binary MB"] < 75,
  "the first event comes within 100 ms": row["first event ms"] <= 100,
  "20 idle feeds take 70 MB or less": row["idle MB"] <= 70,
  "and under 0.1% of a core": row["idle % of a core"] < 0.1,
});
