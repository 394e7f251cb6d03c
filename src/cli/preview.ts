import { closestMatch } from "leven";
import { EXIT, Fatal } from "../base/errors.ts";
import type { JsonObject } from "../base/json.ts";
import { writeJsonLines } from "../base/stdout.ts";
import { printable } from "../base/text.ts";
import type { Config, FeedConfig } from "../config/config.ts";
import { loadConfig, readConfig } from "../config/load.ts";
import { dryRun, previewPage } from "../pipeline/dry-run.ts";
import type { Leg } from "../pipeline/route.ts";
import { redact } from "../telemetry/secrets.ts";
import { services } from "./services.ts";
import { writeError } from "./terminal.ts";

function chooseFeed({ feeds }: Config, name: string | undefined): FeedConfig {
  const found = name === undefined && feeds.length === 1 ? feeds[0] : feeds.find(({ origin }) => origin.name === name);
  if (found) return found;
  const names = feeds.map(({ origin }) => origin.name);
  const problem =
    name === undefined
      ? `name a feed, as in --feed "${names[0]}"`
      : `there is no feed "${name}"; the nearest is "${closestMatch(name, names)}"`;
  throw new Fatal(problem, EXIT.usage);
}

function fateOf(routed: JsonObject | undefined, legs: Leg[]): string {
  if (legs.length === 0) return routed ? "to no sink" : "filtered";
  const sinks = legs.flatMap((leg) => ("json" in leg ? leg.sink.name : []));
  const failures = new Set(legs.flatMap((leg) => ("failure" in leg ? `rejected: ${leg.failure}` : [])));
  return [...(sinks.length > 0 ? [`to ${sinks.join(", ")}`] : []), ...failures].join("; ");
}

export async function preview(target: string, options: { feed?: string }): Promise<number> {
  const isConfig = options.feed !== undefined || (/\.toml$/i.test(target) && !target.includes("://"));
  const config = isConfig
    ? loadConfig(target)
    : readConfig({ feed: [{ url: target.replaceAll("$", "$$$$") }] }, "the argument", {});
  const feed = chooseFeed(config, options.feed);
  let rejected = false;
  await dryRun(feed, services, config.folder, async (page) => {
    let lines = "";
    const notes: string[] = [];
    await previewPage(page, feed, services, (original, routed, legs) => {
      if (routed) lines += `${legs.find((leg) => "json" in leg)?.json ?? JSON.stringify(routed)}\n`;
      rejected ||= legs.some((leg) => "failure" in leg);
      const label = original.title ?? routed?.title ?? original.id ?? original.position ?? original.entry_key;
      if (isConfig) notes.push(printable(redact(`${JSON.stringify(label)}: ${fateOf(routed, legs)}`)));
    });
    await writeJsonLines(lines);
    if (notes.length > 0) writeError(notes.join("\n"));
    return true;
  });
  return rejected ? EXIT.failed : EXIT.done;
}
