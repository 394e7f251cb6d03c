import { EXIT } from "../base/errors.ts";
import { writeOut } from "../base/stdout.ts";
import { plural } from "../base/text.ts";
import { loadConfig } from "../config/load.ts";
import { logAsConfigured } from "./services.ts";

export async function check(file: string): Promise<number> {
  const config = loadConfig(file);
  logAsConfigured(config);
  await writeOut(`${file} is valid: ${plural(config.feeds.length, "feed")}, ${plural(config.sinks.length, "sink")}\n`);
  return EXIT.done;
}
