// Start-up, reload and shutdown, in order.
import { version } from "../../package.json";
import { every } from "../base/clock.ts";
import { EXIT, explain } from "../base/errors.ts";
import { collectInReload } from "../base/garbage.ts";
import { plural } from "../base/text.ts";
import type { Config, TopSettings } from "../config/config.ts";
import { loadConfig } from "../config/load.ts";
import type { Engine } from "../pipeline/engine.ts";
import { Health } from "../pipeline/health.ts";
import { Evicted } from "../store/tables.ts";
import { connectToSystemd, type Notify, watchdogPeriod } from "../telemetry/systemd.ts";
import { listen, type Probes } from "./listener.ts";
import { logAsConfigured, services } from "./services.ts";
import { openSession, stopRequested } from "./session.ts";

const { clock, log } = services;

const RELOAD_FAILED = "reload failed; the old config stays in force";

class Daemon implements Probes {
  private phase: "starting" | "running" | "stopping" = "starting";
  private engine: Engine | undefined;
  private health: Health | undefined;
  private registry: ReturnType<Probes["metrics"]> | undefined;
  private address: TopSettings["listen"];
  private stopListening = () => {};
  private reloadFailed = false;
  private started = Promise.withResolvers<void>();
  private reloads = Promise.resolve();

  constructor(
    private readonly file: string,
    private config: Config,
    private readonly notify: Notify,
  ) {}

  healthz = () => (this.health ? this.health.problem() : "waiting for the state");
  readyz = () => (this.phase === "running" ? this.healthz() : this.phase);

  async metrics(): ReturnType<Probes["metrics"]> {
    const { engine } = this;
    if (!engine) return undefined;
    this.registry ??= import("../pipeline/metrics.ts").then(({ createMetrics }) =>
      createMetrics(engine.store, engine.counters, () => clock.now()),
    );
    return this.registry;
  }

  async run(stop: Promise<"stop">): Promise<void> {
    const period = watchdogPeriod();
    const stopWatchdog = period ? every(clock, period, () => this.feedWatchdog()) : undefined;
    try {
      // A node says that it is unready while it waits for its database.
      if (this.config.state.url) this.moveListener(this.config);
      for (;;) {
        try {
          await this.runSession(stop);
          break;
        } catch (error) {
          if (!(error instanceof Evicted)) throw error;
          log.warn(`${error.message}; joining anew`);
        }
      }
    } finally {
      stopWatchdog?.();
      this.stopListening();
    }
    log.info("stopped");
  }

  private async runSession(stop: Promise<"stop">): Promise<void> {
    const session = await Promise.race([stop, openSession(this.config, "daemon")]);
    if (session === "stop") return;
    const { engine } = session;
    const health = new Health(engine.store, engine.counters, clock);
    [this.engine, this.health, this.registry] = [engine, health, undefined];
    try {
      this.moveListener(this.config);
      if (this.config.top.listen) await this.metrics();
      await Promise.race([engine.configure(this.config).then(() => this.announce("started")), stop]);
      await Promise.race([stop, engine.store.database.failed]);
      this.phase = "stopping";
    } catch (error) {
      if (this.phase === "running" && error instanceof Evicted) this.started = Promise.withResolvers();
      this.phase = error instanceof Evicted ? "starting" : "stopping";
      throw error;
    } finally {
      const timeout = this.phase === "stopping" ? this.config.top.drain_timeout : 0;
      if (this.phase === "stopping") this.notify({ STOPPING: 1, EXTEND_TIMEOUT_USEC: (timeout + 30_000) * 1000 });
      health.stop();
      await session.end(timeout);
    }
  }

  /** Reloads take turns, and wait for the start. */
  reloadSoon(): void {
    this.reloads = this.reloads.then(() => this.reload()).then(collectInReload);
  }

  private async reload(): Promise<void> {
    const { started } = this;
    await started.promise;
    if (this.phase !== "running") return;
    this.notify({ RELOADING: 1 });
    try {
      const next = loadConfig(this.file);
      if (!Bun.deepEquals(next.state, this.config.state)) throw new Error("the state can move only with a restart");
      collectInReload();
      await this.adopt(next);
      // The engine that took the config has lost its feeds meanwhile.
      if (this.started !== started) return this.reloadSoon();
      this.reloadFailed = false;
      this.announce("reloaded");
    } catch (error) {
      if (error instanceof Evicted) return this.reloadSoon();
      log.error(RELOAD_FAILED, { error: explain(error).replace(/\n\s*/g, " | ") });
      this.reloadFailed = true;
      this.notify({ READY: 1, STATUS: this.summary() });
    }
  }

  /** On failure the listener goes back to the old config's address. */
  private async adopt(next: Config): Promise<void> {
    try {
      this.moveListener(next);
      await this.engine?.configure(next);
    } catch (error) {
      this.moveListener(this.config);
      throw error;
    }
    this.config = next;
    logAsConfigured(next);
  }

  private moveListener({ top }: Config): void {
    if (Bun.deepEquals(top.listen, this.address)) return;
    this.stopListening();
    this.address = undefined;
    this.stopListening = listen(top.listen, this);
    this.address = top.listen;
  }

  private announce(what: string): void {
    if (this.phase === "stopping") return;
    this.phase = "running";
    const { feeds, sinks } = this.config;
    log.info(what, { version, feeds: feeds.length, sinks: sinks.length });
    this.notify({ READY: 1, STATUS: this.summary() });
    this.started.resolve();
  }

  private summary(): string {
    const counts = `${plural(this.config.feeds.length, "feed")}, ${plural(this.config.sinks.length, "sink")}`;
    return this.healthz() ?? (this.reloadFailed ? RELOAD_FAILED : counts);
  }

  private feedWatchdog(): void {
    this.notify({ ...(this.health?.hang() ? {} : { WATCHDOG: 1 }), STATUS: this.summary() });
  }
}

export async function runDaemon(file: string, config: Config): Promise<number> {
  const stop = stopRequested();
  let daemon: Daemon | undefined;
  process.on("SIGHUP", () => daemon?.reloadSoon());
  daemon = new Daemon(file, config, await connectToSystemd());
  await daemon.run(stop);
  return EXIT.done;
}
