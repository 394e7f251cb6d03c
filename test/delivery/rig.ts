// The real engine, store, feed source and HEC sink on a manual clock. Only the network is replaced.
import { Engine } from "../../src/pipeline/engine.ts";
import { perform } from "../../src/pipeline/operations.ts";
import { status } from "../../src/pipeline/status.ts";
import { Store } from "../../src/store/store.ts";
import { FaultyTables, NEVER } from "../store/faulty-tables.ts";
import { levelState } from "../store/level-state.ts";
import { afterTest, tempFolder } from "../support/cleanup.ts";
import { ManualClock } from "../support/clock.ts";
import { rssFeed } from "../support/feeds.ts";
import { configFrom, servicesWith } from "../support/pipeline.ts";
import { jsonLines } from "../support/servers.ts";
import { ModelHec, reply } from "./model-hec.ts";

export const feedBlock = (path, keys = "", name = path) =>
  `[[feed]]\nname = "${name}"\nurl = "http://127.0.0.1/${path}"\n${keys}\n`;

export const hecBlock = (keys = "health_events = false", name = "splunk", port = 8088) =>
  `[sink.${name}]\ntype = "hec"\nurl = "http://127.0.0.1:${port}"\ntoken = "the-rig-token"\n${keys}\n`;

/** In place of a feed's entries, it makes the feed answer 304. */
export const UNCHANGED = Symbol();

export class Rig {
  clock = new ManualClock();
  hec = new ModelHec(this.clock);
  /** By path: the entries, or a function that gives them. A feed that is not here answers 404. */
  feeds = {};
  lines = [];
  /** Called whenever everything that can happen at this instant has happened. */
  onQuiet = () => {};
  #folder = tempFolder();

  constructor(tablesOf = levelState()) {
    this.tablesOf = tablesOf;
    afterTest(() => this.kill());
  }

  async start(toml, mode = "daemon") {
    const life = { tables: new FaultyTables(this.tablesOf()), dead: false };
    this.life = life;
    const clock = {
      now: () => this.clock.now(),
      after: (ms, action) => this.clock.after(ms, () => life.dead || action()),
    };
    const services = servicesWith(clock);
    services.http.send = (request, signal) =>
      life.dead ? NEVER : this.#send(request, signal, life).finally(() => (life.dead ? NEVER : undefined));
    this.lines = services.lines;
    this.store = await Store.open(life.tables, { ...services, patience: Infinity });
    this.engine = new Engine(this.store, services, mode);
    await this.store.loadAll();
    await this.configure(toml);
    return this;
  }

  configure(toml) {
    return this.until(this.engine.configure(configFrom(toml, this.#folder)));
  }

  async stop(timeout = 15_000) {
    await this.until(this.engine.stop(timeout));
    await this.kill();
  }

  kill() {
    if (!this.life) return undefined;
    this.life.dead = true;
    this.life.closed ??= this.life.tables.kill();
    return this.life.closed;
  }

  /** Moves the clock on, but never while the database works. */
  async run(ms) {
    const end = this.clock.now() + ms;
    await this.#quiet();
    while (this.#fireNext(end)) await this.#quiet();
    this.clock.time = end;
  }

  /** Moves the clock on until the work is done, or the process is dead. */
  async until(work) {
    let done = false;
    const result = work.finally(() => {
      done = true;
    });
    result.catch(() => {});
    const limit = this.clock.now() + 3_600_000;
    for (await this.#quiet(); !done; await this.#quiet()) {
      if (this.life.dead) return undefined;
      if (!this.#fireNext(limit)) throw new Error("the work is stuck");
    }
    return result;
  }

  async perform(operation) {
    const answer = await this.until(Array.fromAsync(perform(operation, this.store, this.engine)));
    return jsonLines(answer.join(""));
  }

  rejected = () => this.perform({ do: "list" });
  status = () => status(this.store);
  sink = (name = "splunk") => this.status().sinks.find((sink) => sink.name === name);
  logged = (text) => this.lines.filter((line) => line.includes(text));

  #fireNext(end) {
    const [next] = [...this.clock.timers].filter(({ due }) => due <= end).sort((a, b) => a.due - b.due);
    if (!next) return false;
    this.clock.timers.delete(next);
    this.clock.time = Math.max(this.clock.time, next.due);
    next.action();
    return true;
  }

  async #quiet() {
    const { tables } = this.life;
    for (let calm = 0; calm < 3; ) {
      const { calls } = tables;
      await tables.idle();
      await new Promise((resolve) => setImmediate(resolve));
      calm = tables.calls === calls ? calm + 1 : 0;
    }
    this.onQuiet();
  }

  async #send(request, signal, life) {
    signal.throwIfAborted();
    if (request.method === "POST") return this.hec.answer(request, signal, () => !life.dead);
    const feed = this.feeds[request.url.pathname.slice(1)];
    const entries = typeof feed === "function" ? feed() : feed;
    if (entries === UNCHANGED) return reply(304, "");
    return entries ? reply(200, rssFeed(entries), { etag: '"1"' }) : reply(404, "no such feed");
  }
}

/** A running daemon with one feed, `news`. `prepare` gets the rig before it starts. */
export function startWith(entries, prepare = () => {}, toml = feedBlock("news") + hecBlock()) {
  const rig = new Rig();
  rig.feeds.news = entries;
  prepare(rig);
  return rig.start(toml);
}
