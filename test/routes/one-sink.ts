// One real sink in the test's process, so that each reply can be tried without a delivery loop.
import { openSink } from "../../src/pipeline/engine.ts";
import { afterTest, tempFolder } from "../support/cleanup.ts";
import { ManualClock } from "../support/clock.ts";
import { configFrom, servicesWith } from "../support/pipeline.ts";

export const OBSERVED = Date.UTC(2026, 5, 1, 12, 0, 0, 113);
export const DATED = Date.UTC(2026, 4, 1);

export const queued = (body, head = {}) => ({
  id: "id-1",
  kind: "entry",
  observed: OBSERVED,
  dated: DATED,
  feed: 1,
  origin: { name: "news", url: "https://example.org/feed", host: "example.org" },
  body: Buffer.from(JSON.stringify(body)),
  ...head,
});

export async function oneSink(block, folder = tempFolder()) {
  const services = servicesWith(new ManualClock());
  afterTest(() => services.http.closeConnections());
  const { sinks } = configFrom(`[[feed]]\nurl = "feed.xml"\n${block}`, folder);
  const sink = await openSink(sinks[0], services, folder);
  const { signal } = new AbortController();
  return { send: (...events) => sink.send(events, signal), check: () => sink.check(signal), lines: services.lines };
}

/** An outcome in a word: its hold, or its verdicts. */
export const fateOf = ({ hold, verdicts }) => hold?.is ?? verdicts.map(({ is }) => is).join(" ");
