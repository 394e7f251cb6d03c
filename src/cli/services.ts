import { systemClock } from "../base/clock.ts";
import type { Config } from "../config/config.ts";
import { HttpClient } from "../http/client.ts";
import type { Services } from "../sources/source.ts";
import { Log } from "../telemetry/log.ts";
import { writeError } from "./terminal.ts";

export const services: Services = { clock: systemClock, http: new HttpClient(systemClock), log: new Log(writeError) };

export function logAsConfigured({ top, notices }: Config): void {
  services.log.level = top.log_level;
  services.log.format = top.log_format;
  for (const notice of notices) services.log.info(notice);
}
