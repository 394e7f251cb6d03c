import { expect, test } from "bun:test";
import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { rssFeed, titlesOf } from "../support/feeds.ts";
import { hecReply, startHec, startServer } from "../support/servers.ts";

/** Two sinks that each refuse the one entry. */
function refusing(top = "", env = {}) {
  const [one, two] = [startHec(), startHec()];
  const keys = "health_events = false\nproxy = false";
  const app = project(`${top}\n[[feed]]\nurl = "feed.xml"\n${one.block(keys, "one")}${two.block(keys, "two")}`, env);
  app.write("feed.xml", rssFeed("bad"));
  const refuse = (intercept) => [one, two].map((hec) => Object.assign(hec, { intercept }));
  refuse(() => hecReply(400, 6, "Invalid data format", { "invalid-event-number": 0 }));
  const listed = async () => (await app.command("rejected")).events();
  return { app, one, two, listed, relent: () => refuse(undefined) };
}

test.each([
  ["an ordinary state path", () => refusing()],
  ["a state path too long for a socket address", () => refusing(`state_dir = "${"long/".repeat(30)}state"`)],
  [
    "HTTP_PROXY set",
    () => {
      const { url } = startServer(() => new Response("not through here", { status: 502 }));
      return refusing("", { HTTP_PROXY: url, http_proxy: url });
    },
  ],
])("rejected lists, retries and drops while the daemon runs, with %s", async (_, setUp) => {
  const { app, one, two, listed, relent } = setUp();
  const daemon = app.daemon();
  await eventually("two rejections", () => daemon.stderr.split("events were rejected").length === 3);
  const before = await listed();
  expect(before.map(({ sink }) => sink).sort()).toEqual(["one", "two"]);
  expect(before[0]).toMatchObject({ reason: expect.stringContaining("Invalid data format"), event: { title: "bad" } });

  relent();
  expect((await app.command("rejected", "--retry", "--sink", "typo")).code).toBe(64);
  expect((await app.command("rejected", "--retry", "--sink", "one")).code).toBe(0);
  await eventually("the retry", () => one.entries().length > 0);
  expect(one.entries()).toEqual([before[0].event]);
  expect(await listed()).toMatchObject([{ sink: "two" }]);

  expect((await app.command("rejected", "--drop")).stdout).toBe("deleted 1 event\n");
  expect([await listed(), two.entries()]).toEqual([[], []]);
  expect((await app.once()).code).toBe(75);
  expect((await daemon.stop()).code).toBe(0);
});

test("with no daemon, retried events go out in the next run", async () => {
  const { app, one, two, listed, relent } = refusing();
  expect((await app.command("rejected")).stderr).toContain("there is no state");
  expect((await app.once()).code).toBe(1);
  relent();
  expect((await app.command("rejected", "--retry")).stdout).toBe("queued 2 events\n");
  expect((await app.once()).code).toBe(0);
  expect(titlesOf([...one.entries(), ...two.entries()])).toEqual(["bad", "bad"]);
  expect(await listed()).toEqual([]);
});
