// The real pipeline and store inside the test's process, so that the clock can be injected.
import { join } from "node:path";
import { parse } from "smol-toml";
import { readConfig } from "../../src/config/load.ts";
import { HttpClient } from "../../src/http/client.ts";
import { Log } from "../../src/telemetry/log.ts";

export const configFrom = (toml, folder, env = {}) => readConfig(parse(toml), join(folder, "config.toml"), env);

/** `lines` collects the log. */
export function servicesWith(clock, resolver = undefined) {
  const lines = [];
  return { clock, http: new HttpClient(clock, resolver), log: new Log((line) => lines.push(line)), lines };
}
