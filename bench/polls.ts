// The main job, from feeds of release notes to a HEC. Usage: npx bun bench/polls.ts
import { releaseNotes, startFeeds } from "./support/feeds.ts";
import { startHec } from "./support/hec.ts";
import { project, report } from "./support/runner.ts";

const PER_FEED = 20;
const PHASES = [
  { phase: "first poll", moved: 0, events: PER_FEED },
  { phase: "one new entry a feed", moved: 1, events: PER_FEED + 1 },
  { phase: "all 304", moved: 1, events: PER_FEED + 1 },
];

const rows = [];
let isExact = true;
for (const count of [300, 3000]) {
  let offset = 0;
  const feeds = startFeeds(count, (feed) => [feed * 100 + offset, PER_FEED], { text: releaseNotes, prepared: true });
  const hec = startHec();
  const app = project(`per_host = 32\n${feeds.block()}${hec.block}`);
  for (const { phase, moved, events } of PHASES) {
    offset = moved;
    const megabytes = Math.round(feeds.prepare() / 1e6);
    rows.push({ feeds: count, "feeds' MB": megabytes, phase, ...(await app.once()) });
    isExact &&= hec.distinct() === count * events && hec.repeats + hec.changedIds === 0;
  }
}
report(rows, { "each entry arrives once": isExact });
