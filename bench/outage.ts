// One daemon queues events while HEC is down, and then drains them. Linux only. Usage: npx bun bench/outage.ts
import { startFeeds } from "./support/feeds.ts";
import { startHec } from "./support/hec.ts";
import { watchMemory } from "./support/process.ts";
import { project, report, secondsSince } from "./support/runner.ts";

const PER_FEED = 500;

async function measure(events) {
  const feeds = startFeeds(events / PER_FEED, (feed) => [feed * PER_FEED, PER_FEED]);
  const hec = startHec();
  hec.down = true;
  const app = project(`${feeds.block('interval = "24h"')}${hec.block}`);
  const daemon = app.start();
  const peakMemory = watchMemory(daemon.pid);
  const untilQueued = async (count) => {
    const deadline = performance.now() + 600_000;
    while (daemon.exitCode === null && performance.now() < deadline && (await app.queued()) !== count) {
      await Bun.sleep(500);
    }
  };

  const start = performance.now();
  await untilQueued(events);
  const queueing = secondsSince(start);
  hec.down = false;
  // The daemon's backoff is no part of the time to drain.
  while (daemon.exitCode === null && hec.distinct() === 0) await Bun.sleep(20);
  const back = performance.now();
  await untilQueued(0);
  const draining = secondsSince(back);
  daemon.kill("SIGTERM");
  await daemon.exited;
  await Promise.all([feeds.stop(), hec.stop()]);
  return {
    events,
    lost: events - hec.distinct(),
    repeated: hec.repeats + hec.changedIds,
    "queueing s": queueing,
    "draining s": draining,
    "peak MB": peakMemory(),
    "disk after MB": app.stateMegabytes(),
  };
}

const [small, large] = [await measure(100_000), await measure(1_000_000)];
report([small, large], {
  "nothing is lost or repeated": [small, large].every(({ lost, repeated }) => lost + repeated === 0),
  "peak RssAnon is under 300 MB": large["peak MB"] < 300,
  "ten times the events take at most 80 MB more": large["peak MB"] - small["peak MB"] <= 80,
});
