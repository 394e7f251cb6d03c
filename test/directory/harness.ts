// The real source, poller and LevelDB on real files. Events stay queued, where the tests read them.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Fatal } from "../../src/base/errors.ts";
import { Poller } from "../../src/pipeline/poll.ts";
import { listRejected } from "../../src/store/rejected.ts";
import { Store } from "../../src/store/store.ts";
import { Counters } from "../../src/telemetry/counters.ts";
import { levelState } from "../store/level-state.ts";
import { afterTest, tempFolder } from "../support/cleanup.ts";
import { ManualClock } from "../support/clock.ts";
import { configFrom, servicesWith } from "../support/pipeline.ts";

export const CRASH = new Fatal("the test's crash", 1);

export const numbers = (count, from = 0) => Array.from({ length: count }, (_, index) => String(from + index));
export const rowsOf = (ids) => ids.map((id) => `${id},row ${id}\n`).join("");
export const csvOf = (ids) => `id,text\n${rowsOf(ids)}`;

export class Folder {
  root = tempFolder();
  inbox = join(this.root, "inbox");
  clock = new ManualClock(Date.now());
  services = servicesWith(this.clock);
  maxQueue = Infinity;
  /** Called around each commit with its number and "before" or "after". Throwing CRASH ends the poll there. */
  onCommit = () => {};
  commits = 0;
  #tablesOf = levelState();

  constructor(keys = "", sink = 'type = "stdout"') {
    mkdirSync(this.inbox);
    const settle = keys.includes("settle") ? "" : 'settle = "0s"';
    this.config = configFrom(
      `[[feed]]\ntype = "directory"\nurl = "inbox"\n${settle}\n${keys}\n[sink.out]\n${sink}`,
      this.root,
    );
    afterTest(() => this.store?.close());
  }

  path = (...names) => join(this.inbox, ...names);
  drop = (name, content) => writeFileSync(this.path(name), content);
  list = (name = ".") => (existsSync(this.path(name)) ? readdirSync(this.path(name)).sort() : []);
  logged = (text) => this.services.lines.filter((line) => line.includes(text));
  state = () => this.store.state(this.feedId);

  /** Keeps nothing but what is on disk. */
  async restart() {
    await this.store?.close();
    const store = await Store.open(this.#tablesOf(), { ...this.services, patience: Infinity });
    const [feed] = this.config.feeds;
    const { feedIds, sinkIds } = await store.claim([feed.origin], [{ name: "out", url: "out" }]);
    await store.loadAll();
    Object.assign(this, { store, feedId: feedIds[0], sinkId: sinkIds[0] });
    const commit = store.commit.bind(store);
    store.commit = async (...args) => {
      this.onCommit(++this.commits, "before");
      await commit(...args);
      this.onCommit(this.commits, "after");
    };
    this.poller = new Poller({
      ...this.services,
      store,
      counters: new Counters(),
      folder: this.root,
      sinkIds: new Map([[this.config.sinks[0], this.sinkId]]),
      maxQueue: this.maxQueue,
    });
  }

  async poll(signal = new AbortController().signal) {
    if (!this.store) await this.restart();
    return this.poller.poll(this.feedId, this.config.feeds[0], signal);
  }

  /** Takes what is queued. */
  async events() {
    const events = [];
    for (;;) {
      const batch = await this.store.peek(this.sinkId, [this.feedId], { events: 5000, bytes: 10_000_000 });
      if (batch.length === 0) return events;
      events.push(...batch.map(({ body }) => JSON.parse(body)));
      await this.store.settle(
        this.sinkId,
        batch,
        batch.map(() => ({ is: "delivered" })),
      );
    }
  }

  ids = async () => (await this.events()).map(({ data }) => data.id);

  async rejected() {
    const listed = (await Array.fromAsync(listRejected(this.store))).flat();
    return listed.map(({ reason, event }) => ({ reason, ...JSON.parse(event.json) }));
  }
}

/** What becomes of one file. */
export async function read(name, content, keys = "") {
  const folder = new Folder(keys);
  folder.drop(name, content);
  if ((await folder.poll()) !== "done") throw new Error(folder.state().error);
  const [events, rejected] = [await folder.events(), await folder.rejected()];
  return {
    folder,
    events,
    rejected,
    data: events.map(({ data }) => data),
    reasons: rejected.map(({ reason }) => reason),
    movedTo: [".done", ".failed"].find((place) => folder.list(place).includes(name)),
  };
}
