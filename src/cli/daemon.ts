import { version } from "../../package.json";
import { EXIT } from "../base/errors.ts";
import type { Config } from "../config/config.ts";
import { services } from "./services.ts";
import { openSession, stopRequested } from "./session.ts";

export async function runDaemon(config: Config): Promise<number> {
  const { log } = services;
  const stop = stopRequested();
  const session = await Promise.race([openSession(config, "daemon"), stop]);
  if (session === "stop") return EXIT.done;
  const { engine } = session;
  try {
    await Promise.race([engine.configure(config), stop]);
    log.info("started", { version, feeds: config.feeds.length, sinks: config.sinks.length });
    await Promise.race([stop, engine.store.database.failed]);
  } finally {
    await session.end(config.top.drain_timeout);
  }
  log.info("stopped");
  return EXIT.done;
}
