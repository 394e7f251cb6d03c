// A real poller and store under a manual clock. The feed is a file, unless the settings give a URL.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Poller } from "../../src/pipeline/poll.ts";
import { LevelTables } from "../../src/store/level.ts";
import { Store } from "../../src/store/store.ts";
import { Counters } from "../../src/telemetry/counters.ts";
import { afterTest, tempFolder } from "../support/cleanup.ts";
import { ManualClock } from "../support/clock.ts";
import { rssFeed } from "../support/feeds.ts";
import { configFrom, servicesWith } from "../support/pipeline.ts";

export async function watch(settings = "", { url = "feed.xml", resolver } = {}) {
  const folder = tempFolder();
  const clock = new ManualClock();
  const services = servicesWith(clock, resolver);
  const store = await Store.open(new LevelTables(join(folder, "state"), true), {
    clock,
    log: services.log,
    patience: 0,
  });
  afterTest(() => store.close());
  afterTest(() => services.http.closeConnections());
  const counters = new Counters();
  let [id, feed, poller, sinkId] = [];

  const watched = {
    clock,
    folder,
    state: () => store.state(id),
    dueIn: () => poller.dueAt(id, feed, false) - clock.now(),
    filed: async () => (await Array.fromAsync(store.folders(id))).flatMap((folders) => [...folders.keys()]),
    forget: () => store.forget(id),
    async configure(keys, nextUrl = url) {
      url = nextUrl;
      const config = configFrom(`[[feed]]\nurl = "${url}"\n${keys}`, folder);
      [feed] = config.feeds;
      const claimed = await store.claim([feed.origin], [{ name: "stdout", url: "" }]);
      [[id], [sinkId]] = [claimed.feedIds, claimed.sinkIds];
      await store.loadAll();
      const sinkIds = new Map([[config.sinks[0], sinkId]]);
      poller = new Poller({ ...services, store, counters, folder, sinkIds, maxQueue: Infinity });
    },
    /** Polls, and takes the events out of the queue. */
    async poll() {
      await poller.poll(id, feed, new AbortController().signal);
      const batch = await store.peek(sinkId, [id], { events: 1e4, bytes: 1e8 });
      const verdicts = batch.map(() => ({ is: "delivered" }));
      if (batch.length > 0) await store.settle(sinkId, batch, verdicts);
      return batch.filter(({ kind }) => kind === "entry").map(({ body }) => JSON.parse(body.toString()));
    },
    serve(document) {
      writeFileSync(join(folder, url), document);
      clock.time += 1000;
      return watched.poll();
    },
    /** Serves these entries, and gives the events as "change title". */
    list: async (...entries) =>
      (await watched.serve(rssFeed(entries))).map(({ change, title }) => `${change} ${title}`),
  };
  await watched.configure(settings);
  return watched;
}
