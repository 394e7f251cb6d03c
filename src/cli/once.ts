import { every } from "../base/clock.ts";
import { EXIT } from "../base/errors.ts";
import type { Config } from "../config/config.ts";
import type { Engine } from "../pipeline/engine.ts";
import { services } from "./services.ts";
import { openSession, stopRequested } from "./session.ts";
import { isTerminal, showProgress } from "./terminal.ts";

function tally({ counters, store }: Engine) {
  const { polls, entries } = counters;
  return {
    polled: polls.read + polls.unchanged + polls.failed,
    failed: polls.failed,
    new: entries.new,
    updated: entries.updated,
    filtered: entries.filtered || undefined,
    skipped_backfill: entries.skipped || undefined,
    delivered: counters.total("delivered"),
    rejected: counters.total("rejected"),
    queued: store.sinks.byId.keys().reduce((sum, sink) => sum + store.queue(sink).events, 0),
  };
}

function progressOnTerminal(engine: Engine, config: Config): () => void {
  // Events on the same terminal would run into the progress line.
  const printsEvents = isTerminal(1) && config.sinks.some(({ type }) => type.type === "stdout");
  if (!isTerminal(2) || printsEvents || config.top.log_format === "json") return () => {};
  const cancel = every(services.clock, 100, () => {
    const { polled, failed, delivered, queued } = tally(engine);
    showProgress(
      `${polled}/${config.feeds.length} feeds polled, ${failed} failed; ${delivered} events delivered, ${queued} queued`,
    );
  });
  return () => {
    cancel();
    showProgress("");
  };
}

export async function runOnce(config: Config): Promise<number> {
  const { engine, end } = await openSession(config, "once");
  const stop = stopRequested();
  const endProgress = progressOnTerminal(engine, config);
  let stopped = false;
  try {
    const work = engine.configure(config).then(() => engine.finish());
    stopped = (await Promise.race([work, stop, engine.store.database.failed])) === "stop";
  } finally {
    await end(stopped ? config.top.drain_timeout : 0);
    endProgress();
  }
  const summary = tally(engine);
  const quiet = summary.new + summary.updated + summary.delivered + summary.queued + summary.failed === 0;
  services.log.info(stopped ? "stopped early" : quiet ? "done; nothing is new" : "done", summary);
  if (summary.queued > 0) return EXIT.later;
  return summary.failed + summary.rejected > 0 ? EXIT.failed : EXIT.done;
}
