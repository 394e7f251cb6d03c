// One daemon polls many feeds at five minutes. Linux only. Usage: npx bun bench/scale.ts [MINUTES] [FEEDS]
import { unusedPort } from "../test/support/servers.ts";
import { startFleet } from "./support/feeds.ts";
import { startHec } from "./support/hec.ts";
import { cpuSeconds, residentMegabytes, watchMemory } from "./support/process.ts";
import { project, report, secondsSince, until } from "./support/runner.ts";

const [MINUTES, FEEDS] = [Number(process.argv[2] ?? 30), Number(process.argv[3] ?? 100_000)];
const SAMPLES = 6;
const RELOADS = 5;

const [fleet, hec, port] = [startFleet(FEEDS), startHec(), unusedPort()];
const app = project(`listen = "127.0.0.1:${port}"\n${fleet.block}${hec.block}`);
const get = (path) => fetch(`http://127.0.0.1:${port}${path}`).then((reply) => reply.text());

/** How many polls have begun more than one and more than five seconds late. */
async function latePolls() {
  const metrics = await get("/metrics");
  const within = (bound) => Number(RegExp(`lag_seconds_bucket{le="${RegExp.escape(bound)}"} (\\d+)`).exec(metrics)[1]);
  return [within("+Inf") - within("1"), within("+Inf") - within("5")];
}

const startedAt = performance.now();
const daemon = app.start();
await until(() => fleet.polls >= FEEDS);
console.log(`first poll: ${secondsSince(startedAt)} s, peak ${residentMegabytes(daemon.pid, "VmHWM")} MB`);
// Second polls that fell due during the first round waited for it.
await Bun.sleep(10_000);

const rows = [];
for (let sample = 1; sample <= SAMPLES; sample++) {
  const [late, cpu, polls] = [await latePolls(), cpuSeconds(daemon.pid), fleet.polls];
  const seconds = (MINUTES * 60) / SAMPLES;
  const memory = [];
  for (let second = 0; second < seconds; second++) {
    await Bun.sleep(1000);
    memory.push(residentMegabytes(daemon.pid));
    if (second % 30 === 15) await get("/metrics");
  }
  const [overOne, overFive] = (await latePolls()).map((count, index) => count - late[index]);
  rows.push({
    minute: (sample * MINUTES) / SAMPLES,
    polls: fleet.polls - polls,
    "over 1 s late": overOne,
    "over 5 s late": overFive,
    "% of a core": +(((cpuSeconds(daemon.pid) - cpu) / seconds) * 100).toFixed(1),
    "least MB": Math.min(...memory),
    "most MB": Math.max(...memory),
  });
}
const peak = residentMegabytes(daemon.pid, "VmHWM");
const { news } = fleet;
await until(() => hec.distinct() >= news, 10);

console.log(`check ${await app.time("check")} s, status ${await app.time("status")} s`);
const reloads = [];
while (reloads.length < RELOADS) {
  const [reloadedAt, peakMemory] = [performance.now(), watchMemory(daemon.pid, "VmRSS")];
  daemon.kill("SIGHUP");
  await Bun.sleep(50);
  const polls = await get("/readyz").then(() => fleet.polls);
  await until(() => fleet.polls > polls + 100);
  const seconds = secondsSince(reloadedAt);
  await Bun.sleep(5000);
  reloads.push({ "reload s": seconds, "peak MB": peakMemory() });
}
console.table(reloads);

report(rows, {
  "no poll is 5 s late": rows.every((row) => row["over 5 s late"] === 0),
  [`peak RSS is 400 MB or less (${peak})`]: peak <= 400,
  "memory does not grow after the first round": rows.at(-1)["least MB"] <= rows[1]["least MB"] * 1.1,
  "memory does not grow with reloads": reloads.slice(2).every((one) => one["peak MB"] <= reloads[1]["peak MB"] * 1.1),
  "nothing is repeated": hec.repeats + hec.changedIds === 0,
});
