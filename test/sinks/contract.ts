// What every sink owes its users, tried through the compiled binary.
import { describe, expect, test } from "bun:test";
import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { numbered, rssFeed, titlesOf } from "../support/feeds.ts";

/**
 * Declares the tests. `newHarness()` is called inside each, and returns (or resolves to):
 * - `block`: the TOML of one sink named `out`, which takes backfill.
 * - `arrived()`: the entry events that the destination holds, parsed, in order of arrival. It may be async.
 * - `down()`, `up()`: make the destination refuse events, and take them again. They may be async.
 * - `start(app, args)`, optional: runs the binary as `start` of support/binary.ts does, for a sink that needs
 *   something of the process.
 *
 * `resumes: false` says that a running daemon cannot get its destination back.
 */
export function sinkContract(name, newHarness, { resumes = true } = {}) {
  async function setUp(entries, drainTimeout = "15s") {
    const sink = await newHarness();
    const feed = '[[feed]]\nname = "news"\nurl = "feed.xml"\ninterval = "100ms"\nsinks = ["out"]';
    const app = project("");
    const patience = (time) => app.configure(`drain_timeout = "${time}"\n${feed}\n${sink.block}`);
    const publish = (...listed) => app.write("feed.xml", rssFeed(...listed));
    patience(drainTimeout);
    publish(entries);
    const once = () => (sink.start ? sink.start(app, ["--once"]).exited : app.once());
    const daemon = () => (sink.start ? sink.start(app, []) : app.daemon());
    return { sink, app, patience, publish, once, daemon };
  }

  describe(`the ${name} sink`, () => {
    test("delivers each entry once, oldest first", async () => {
      const titles = numbered(120);
      const { sink, once } = await setUp(titles);
      expect([(await once()).code, (await once()).code]).toEqual([0, 0]);
      const events = await sink.arrived();
      expect(events.map(({ title }) => title)).toEqual(titles.toReversed());
      expect(new Set(events.map(({ event_id }) => event_id)).size).toBe(120);
    });

    test("leaves the event's text as it is", async () => {
      const title = 'Žluť 🐟 "quoted" \\ 100% $1';
      const text = "long ".repeat(20_000).trim();
      const { sink, once } = await setUp([{ title, text }]);
      await once();
      expect(await sink.arrived()).toMatchObject([{ title, summary: text, revision: 1, feed: { name: "news" } }]);
    });

    test("keeps revisions through an outage, in order, after the entry has left its feed", async () => {
      const { sink, app, patience, publish, once } = await setUp([{ title: "first", id: "x" }], "100ms");
      await sink.down();
      expect((await once()).code).toBe(75);
      publish({ title: "second", id: "x" });
      expect((await once()).code).toBe(75);
      publish("other");
      patience("15s");
      await sink.up();
      expect((await once()).code).toBe(0);
      const events = await sink.arrived();
      expect(events.map(({ title, revision }) => `${title} ${revision}`)).toEqual(["first 1", "second 2", "other 1"]);
      expect((await app.command("rejected")).stdout).toBe("");
    });

    test("says that it is down, and goes on after a kill", async () => {
      const { sink, publish, once, daemon } = await setUp(["a", "b"]);
      await sink.down();
      const running = daemon();
      await eventually("a complaint", () => /sink=out error=/.test(running.stderr));
      await running.stop("SIGKILL");
      publish("c", "a", "b");
      await sink.up();
      expect((await once()).code).toBe(0);
      expect(titlesOf(await sink.arrived())).toEqual(["a", "b", "c"]);
    });

    if (!resumes) return;
    test("resumes by itself", async () => {
      const { sink, daemon } = await setUp(["a", "b"]);
      await sink.down();
      const running = daemon();
      await eventually("a complaint", () => /sink=out error=/.test(running.stderr));
      await sink.up();
      await eventually("the events", async () => (await sink.arrived()).length >= 2);
      expect((await running.stop()).code).toBe(0);
      expect(titlesOf(await sink.arrived())).toEqual(["a", "b"]);
    });
  });
}
