// What expressions add to the CPU time of a first poll. Usage: npx bun bench/expressions.ts
import { startFeeds } from "./support/feeds.ts";
import { startHec } from "./support/hec.ts";
import { median, project, report } from "./support/runner.ts";

const [FEEDS, PER_FEED, ROUNDS] = [200, 100, 7];
const events = FEEDS * PER_FEED;

// It keeps every entry, since one that is dropped saves the work of delivering it.
const FILTER = String.raw`filter = '$not($contains(title, /-(rc|beta)\d*/i)) and $not($contains(summary, "nightly"))'`;
const FIELDS = String.raw`"product": $uppercase($substringBefore(title, " ")), "link": null,
  "cves": [$distinct($match(summary, /CVE-\d{4}-\d+/).match)]`;

const CASES = {
  none: "",
  "filter and transform": `${FILTER}\ntransform = '''{${FIELDS}}'''`,
  "with a word search in the text": `filter = '$not($contains(summary, /sponsored|webinar/i))'\ntransform = '''{${FIELDS}}'''`,
  "transform with a variable": `${FILTER}\ntransform = '''($fields := {${FIELDS}}; $fields)'''`,
};

const feeds = startFeeds(FEEDS, (feed) => [feed * PER_FEED, PER_FEED]);

async function cpuSeconds(keys) {
  const hec = startHec();
  const cost = await project(feeds.block(keys) + hec.block).once();
  if (hec.distinct() !== events) throw new Error("not every event was delivered");
  await hec.stop();
  return cost["CPU s"];
}

/** Without expressions no code of theirs runs, which a timing could show only within its noise. */
function loadsLibraries(keys) {
  const script = `import { configFrom } from "../test/support/pipeline.ts";
    import "../src/pipeline/engine.ts";
    configFrom(${JSON.stringify(feeds.block(keys))}, ".");
    console.log(Object.keys(require.cache).some((path) => /node_modules.(jsonata|re2js)/.test(path)));`;
  return JSON.parse(Bun.spawnSync([process.execPath, "-e", script], { cwd: import.meta.dir }).stdout.toString());
}

// The cases take turns, so that other load on the machine falls on all alike.
const rounds = [];
for (let round = 0; round < ROUNDS; round++) {
  const times = {};
  for (const [name, keys] of Object.entries(CASES)) times[name] = await cpuSeconds(keys);
  rounds.push(times);
}

const addedPercent = (name) => Math.round(100 * (median(rounds.map((times) => times[name] / times.none)) - 1));

const rows = Object.keys(CASES).map((name) => ({
  expressions: name,
  events,
  "CPU s": Number(median(rounds.map((times) => times[name])).toFixed(2)),
  "added %": addedPercent(name),
}));
report(rows, {
  "a typical filter and transform add at most 50%": addedPercent("filter and transform") <= 50,
  "a config without expressions loads no library for them": !loadsLibraries("") && loadsLibraries(FILTER),
});
