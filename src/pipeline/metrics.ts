import { Counter, Gauge, Histogram, Registry } from "@prometheus-io/client";
import { version } from "../../package.json";
import type { Store } from "../store/store.ts";
import type { Counters } from "../telemetry/counters.ts";
import { feedStates, sinkStatus } from "./status.ts";

/** With more feeds, those that succeeded longest ago get the series. */
export const MAX_FEED_SERIES = 1000;

type Sample = [labels: Record<string, string>, value: number];

/** Everything but the lag is read at scrape time, so that polls pay nothing for it. */
export function createMetrics(store: Store, counters: Counters, now: () => number): Registry {
  const registry = new Registry();
  const define = (short: string, help: string, labelNames: string[], samples: () => Sample[]) => {
    const options = { name: `feedpipe_${short}`, help, labelNames, registers: [registry] };
    function collect(this: { reset(): void; inc(labels: Sample[0], value: number): void }) {
      this.reset();
      for (const [labels, value] of samples()) this.inc(labels, value);
    }
    return short.endsWith("_total") ? new Counter({ ...options, collect }) : new Gauge({ ...options, collect });
  };
  const byLabel = (label: string, values: object) =>
    Object.entries(values).map(([key, value]): Sample => [{ [label]: key }, value]);
  const perSink = (value: (sink: ReturnType<typeof sinkStatus>[number]) => number) => () =>
    sinkStatus(store).map((sink): Sample => [{ sink: sink.name }, value(sink)]);

  define("build_info", "The running version.", ["version"], () => [[{ version }, 1]]);
  define("resident_memory_bytes", "Resident memory of the process.", [], () => [[{}, process.memoryUsage.rss()]]);
  define("state_up", "Whether the state can be written.", [], () => [[{}, store.database.trouble ? 0 : 1]]);
  define("polls_total", "Polls, by outcome.", ["outcome"], () => byLabel("outcome", counters.polls));
  define(
    "entries_total",
    "Entries found new or updated, those of them that no sink wanted, and skipped backfill.",
    ["fate"],
    () => byLabel("fate", counters.entries),
  );
  define("events_total", "Events, by what became of them at a sink. A retry is no loss.", ["sink", "fate"], () =>
    [...counters.sinks].flatMap(([sink, fates]) =>
      byLabel("fate", fates).map(([labels, value]): Sample => [{ sink, ...labels }, value]),
    ),
  );
  define(
    "sink_up",
    "Whether the sink takes events.",
    ["sink"],
    perSink(({ error }) => (error ? 0 : 1)),
  );
  define(
    "queue_events",
    "Events waiting for the sink.",
    ["sink"],
    perSink(({ queued }) => queued),
  );
  define(
    "queue_bytes",
    "Size of the events waiting for the sink.",
    ["sink"],
    perSink(({ queued_bytes }) => queued_bytes),
  );
  define(
    "queue_age_seconds",
    "Age of the oldest waiting event.",
    ["sink"],
    perSink(({ oldest }) => (oldest ? (now() - Date.parse(oldest)) / 1000 : 0)),
  );
  define(
    "rejected_events",
    "Events in the rejected list.",
    ["sink"],
    perSink(({ rejected }) => rejected),
  );
  define("feeds", "Feeds, by whether their last poll worked.", ["state"], () => {
    const feeds = { ok: 0, failing: 0 };
    for (const { state } of feedStates(store)) feeds[state.failures > 0 ? "failing" : "ok"]++;
    return byLabel("state", feeds);
  });
  define(
    "feed_last_success_timestamp_seconds",
    `When a feed last worked, or 0; for at most ${MAX_FEED_SERIES} feeds.`,
    ["feed"],
    () =>
      feedStates(store)
        .filter(({ state }) => state.polls > 0)
        .map(({ name, state }): Sample => [{ feed: name }, (state.lastSuccess ?? 0) / 1000])
        .toArray()
        .sort((a, b) => a[1] - b[1])
        .slice(0, MAX_FEED_SERIES),
  );
  const lag = new Histogram({
    name: "feedpipe_schedule_lag_seconds",
    help: "How long after it was due each poll began.",
    buckets: [0.1, 1, 5, 30, 120, 600],
    registers: [registry],
  });
  counters.observeLag = (ms) => lag.observe(ms / 1000);
  return registry;
}
