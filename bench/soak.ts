// Kills a busy daemon 200 times. Usage: npx bun bench/soak.ts
import { startFeeds } from "./support/feeds.ts";
import { startHec } from "./support/hec.ts";
import { project, report, secondsSince } from "./support/runner.ts";

const [KILLS, FEEDS, STEP, PER_FEED] = [200, 10, 20, 1_000_000];

// A feed moves on by one step when the daemon that fetched it asks again, which it does only after its commit.
// So entries leave their feed while they are queued, and one that a kill loses never comes back.
const steps = new Array(FEEDS).fill(0);
const fetched = new Set();
let onFetch = () => {};
const feeds = startFeeds(FEEDS, (feed) => {
  if (fetched.has(feed)) steps[feed]++;
  fetched.add(feed);
  onFetch();
  return [feed * PER_FEED + steps[feed] * STEP, STEP];
});
const hec = startHec({ answerAfter: 10 });
const app = project(feeds.block('interval = "100ms"') + hec.block);

const start = performance.now();
let diedAlone = 0;
for (let kill = 0; kill < KILLS; kill++) {
  const polling = Promise.withResolvers();
  onFetch = polling.resolve;
  const daemon = app.start();
  // One kill in five falls into start-up and recovery.
  if (kill % 5 > 0) await Promise.race([polling.promise, daemon.exited]);
  await Bun.sleep(Math.random() * 350);
  daemon.kill("SIGKILL");
  await daemon.exited;
  if (daemon.signalCode !== "SIGKILL") diedAlone++;
  // The dead daemon's last requests must not count as the next one's.
  await Bun.sleep(20);
  fetched.clear();
}
const exitCode = await app.start("--once").exited;

const entries = steps.reduce((sum, step) => sum + (step + 1) * STEP, 0);
const lost = entries - hec.distinct();
const { repeats, changedIds } = hec;
report([{ kills: KILLS, entries, lost, repeats, "with a new id": changedIds, seconds: secondsSince(start) }], {
  "nothing is lost": lost === 0,
  "every repeat keeps its event_id": changedIds === 0,
  "every start succeeds": diedAlone === 0 && exitCode === 0,
});
