import { SECOND } from "../base/clock.ts";
import { EXIT, explain } from "../base/errors.ts";
import { writeOut } from "../base/stdout.ts";
import { plural, printable } from "../base/text.ts";
import type { Config, FeedConfig, SinkConfig } from "../config/config.ts";
import { loadConfig } from "../config/load.ts";
import { dryRun } from "../pipeline/dry-run.ts";
import { openSink } from "../pipeline/engine.ts";
import { Scheduler } from "../pipeline/scheduler.ts";
import { Postgres } from "../postgres/client.ts";
import { redact } from "../telemetry/secrets.ts";
import { logAsConfigured, services } from "./services.ts";
import { paint } from "./terminal.ts";

const TIMEOUT = 30 * SECOND;

/** With the output closed, the exit code is still worth having. */
const report = (line: string) => writeOut(`${line}\n`).catch(() => {});

async function tryFeed(feed: FeedConfig, folder: string): Promise<string> {
  let count = 0;
  await dryRun(feed, services, folder, async ({ items = [] }) => {
    // An entry is held to the limits only when it is read.
    for (const item of items) await item.read();
    count = items.length;
    return false;
  });
  return `read ${plural(count, "item")}`;
}

async function trySink(config: SinkConfig, folder: string): Promise<string> {
  const sink = await openSink(config, services, folder);
  await sink.check(AbortSignal.timeout(TIMEOUT)).finally(() => sink.close?.());
  return "ready";
}

async function tryState(url: string): Promise<string> {
  const database = new Postgres(url, services.clock, TIMEOUT);
  await database.query("select").finally(() => database.close());
  return "ready";
}

/** Returns whether everything answered. */
async function connect({ feeds, sinks, folder, top, state: { url } }: Config): Promise<boolean> {
  const trials = [
    ...(url ? [{ name: "state", host: "", run: () => tryState(url) }] : []),
    ...sinks.map((sink) => ({ name: `sink ${sink.name}`, host: "", run: () => trySink(sink, folder) })),
    ...feeds.map((feed) => ({
      name: `feed ${feed.origin.name}`,
      host: feed.address.host,
      run: () => tryFeed(feed, folder),
    })),
  ];
  let allWork = true;
  const limits = { concurrency: top.concurrency, perHost: top.per_host };
  const scheduler = new Scheduler<(typeof trials)[number]>(services.clock, limits, async ({ name, run }) => {
    const [works, detail] = await run().then(
      (result) => [true, result] as const,
      (error) => [false, explain(error)] as const,
    );
    allWork &&= works;
    const mark = works ? paint("green", "ok  ") : paint("red", "FAIL");
    await report(`${mark} ${printable(redact(`${name}: ${detail}`))}`);
    return undefined;
  });
  scheduler.add(trials.map((trial) => ({ id: trial, host: trial.host, due: 0 })));
  await scheduler.finished();
  return allWork;
}

export async function check(file: string, options: { connect?: boolean }): Promise<number> {
  const config = loadConfig(file);
  logAsConfigured(config);
  await report(`${file} is valid: ${plural(config.feeds.length, "feed")}, ${plural(config.sinks.length, "sink")}`);
  return !options.connect || (await connect(config)) ? EXIT.done : EXIT.failed;
}
