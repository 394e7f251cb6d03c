// Throughput to a HEC that takes 50 ms to answer and 1 s to acknowledge. Usage: npx bun bench/acks.ts
import { startFeeds } from "./support/feeds.ts";
import { startHec } from "./support/hec.ts";
import { project, report, secondsSince } from "./support/runner.ts";

const [FEEDS, PER_FEED] = [100, 1000];
const events = FEEDS * PER_FEED;

const feeds = startFeeds(FEEDS, (feed) => [feed * PER_FEED, PER_FEED]);
const hec = startHec({ answerAfter: 50, ackAfter: 1000 });
const start = performance.now();
const exitCode = await project(feeds.block() + hec.block).start("--once").exited;
const seconds = secondsSince(start);
const rate = Math.round(hec.distinct() / seconds);

report([{ feeds: FEEDS, events, acknowledged: hec.distinct(), seconds, "events/s": rate }], {
  "each event is acknowledged once": exitCode === 0 && hec.distinct() === events && hec.repeats + hec.changedIds === 0,
  "at least 5,000 events a second, polling included": rate >= 5000,
});
