// What the daemon and a single run share: the state, the engine, the control socket and the stop signals.
import { constants } from "node:os";
import { explain } from "../base/errors.ts";
import type { Config } from "../config/config.ts";
import { Engine } from "../pipeline/engine.ts";
import { perform } from "../pipeline/operations.ts";
import { serveControl } from "./control.ts";
import { services } from "./services.ts";
import { openState } from "./state.ts";

/** Resolves at the first SIGTERM or SIGINT. A second one ends the process at once. */
export function stopRequested(): Promise<"stop"> {
  const { promise, resolve } = Promise.withResolvers<"stop">();
  let asked = false;
  for (const signal of ["SIGTERM", "SIGINT"] as const) {
    process.on(signal, () => {
      if (asked) process.exit(128 + constants.signals[signal]);
      asked = true;
      services.log.info("stopping; a second signal stops at once", { signal });
      resolve("stop");
    });
  }
  return promise;
}

export interface Session {
  engine: Engine;
  /** Gives the sinks this long to take what is queued. */
  end(drainTimeout: number): Promise<void>;
}

export async function openSession(config: Config, mode: "daemon" | "once"): Promise<Session> {
  const { store, sharing } = await openState(
    config.state,
    mode,
    mode === "daemon" ? Infinity : config.top.drain_timeout,
  );
  const engine = new Engine(store, services, mode, sharing);
  if (sharing) return { engine, end: (drainTimeout) => engine.stop(drainTimeout) };
  await store.loadAll();
  let closeControl = () => {};
  try {
    closeControl = serveControl(config.state.folder, (operation) => perform(operation, store, engine));
  } catch (error) {
    services.log.warn("status, rejected and forget will not work while feedpipe runs", { error: explain(error) });
  }
  return { engine, end: (drainTimeout) => engine.stop(drainTimeout).finally(closeControl) };
}
