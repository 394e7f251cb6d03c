// What the store needs of any database.
import { describe, expect, test } from "bun:test";
import { clearRejected, listRejected } from "../../src/store/rejected.ts";
import { freshState } from "../../src/store/state.ts";
import { Store } from "../../src/store/store.ts";
import { afterTest } from "../support/cleanup.ts";
import { ManualClock } from "../support/clock.ts";
import { numbered } from "../support/feeds.ts";
import { servicesWith } from "../support/pipeline.ts";

const ALL = { events: Infinity, bytes: Infinity };
const DELIVERED = { is: "delivered" };

const MARK = {
  entryKey: "e",
  revision: 2,
  raw: "r",
  key: "k",
  linkKey: "l",
  texts: ["t"],
  wholes: ["w"],
  id: "i",
  link: "u",
  date: 0,
  seenAt: 3,
  fallback: "f",
  custom: "c",
  scheme: "s",
  shared: true,
};

const row = (table, feed, key, value) => ({ table, feed, key, value });
const named = (name, url = name) => ({ name, url, host: "" });
const idsOf = (events) => events.map(({ id }) => id);
const eventsOf = (ids, padding = 0) =>
  ids.map((id) => ({
    id,
    kind: "entry",
    observed: 2,
    dated: 1,
    json: JSON.stringify(`${id} é${"x".repeat(padding)}`),
  }));

/**
 * Declares the tests. `newState()` is called inside each: it makes an empty state, arranges for its removal, and
 * returns (or resolves to) `tablesOf`. Each `tablesOf()` gives unopened Tables for that same state.
 */
export function storeContract(name, newState) {
  describe(`${name} tables`, () => tablesTests(newState));
  describe(`a store on ${name}`, () => storeTests(newState));
}

function tablesTests(newState) {
  async function opened(tablesOf) {
    const tables = (tablesOf ?? (await newState()))();
    await tables.open();
    afterTest(() => tables.close());
    return tables;
  }
  const read = async (tables, ...addresses) => (await tables.get(addresses)).map((value) => value?.toString());
  async function scanAll(tables, table, feed) {
    const rows = [];
    for (;;) {
      const page = await tables.scan(table, feed, rows.at(-1));
      if (page.length === 0) return rows;
      rows.push(...page);
    }
  }

  test("give values in the order asked, and undefined for a missing row", async () => {
    const tables = await opened();
    const [text, bytes] = [row("state", 1, "", "žluť 🐟"), row("chunk", 1, "1/a", Buffer.from("é\n\\x00'"))];
    await tables.write([text, bytes]);
    expect(await read(tables, bytes, row("state", 2, ""), text)).toEqual(["é\n\\x00'", undefined, "žluť 🐟"]);
    expect(await read(tables)).toEqual([]);
  });

  test("let the last change to a row win, and take the same write twice", async () => {
    const tables = await opened();
    const [a, b] = [row("lane", 1, "a"), row("lane", 1, "b")];
    const changes = [{ ...a, value: "1" }, a, { ...a, value: "2" }, { ...b, value: "1" }, b];
    await tables.write(changes);
    await tables.write(changes);
    expect(await read(tables, a, b)).toEqual(["2", undefined]);
  });

  test("scan in pages, by feed and then by the bytes of the key", async () => {
    const tables = await opened();
    const keys = [...numbered(1200, "k"), "", "B", "a", "_", "-"].sort();
    const rows = [2, 10, 37].flatMap((feed) => keys.map((key) => row("marks", feed, key, `${feed}`)));
    await tables.write([...rows.toReversed(), row("listing", 10, "k1", "another table")]);
    expect(await scanAll(tables, "marks")).toEqual(rows);
    expect(await scanAll(tables, "marks", 10)).toEqual(rows.filter(({ feed }) => feed === 10));
  });

  test("go on with a scan after a row that was deleted", async () => {
    const tables = await opened();
    const [first, second] = [row("rejected", 1, "a", "1"), row("rejected", 1, "b", "2")];
    await tables.write([first, second, { ...first, value: undefined }]);
    expect(await tables.scan("rejected", undefined, first)).toEqual([second]);
  });

  test("keep their rows through shrinking, opening anew and closing", async () => {
    const tablesOf = await newState();
    const tables = await opened(tablesOf);
    const kept = row("chunk", 1, "1/a", "kept");
    await tables.write([kept]);
    await tables.shrink();
    await tables.open();
    await tables.close();
    expect(await read(await opened(tablesOf), kept)).toEqual(["kept"]);
  });
}

function storeTests(newState) {
  /** A store with the feeds 1 and 2 and the sinks 1 and 2. `restart` gives another on the same state. */
  async function opened() {
    const tablesOf = await newState();
    let store = null;
    afterTest(() => store?.close());
    async function restart() {
      await store?.close();
      store = await Store.open(tablesOf(), { ...servicesWith(new ManualClock()), patience: 0 });
      await store.loadAll();
      return store;
    }
    await (await restart()).claim([named("a"), named("b")], [named("x"), named("y")]);
    await store.loadAll();
    return { store, restart };
  }
  const queueUp = (store, feed, sink, events) =>
    store.commit(feed, { state: freshState(), events: new Map([[sink, events]]) });

  test("keeps all of a commit", async () => {
    const { store, restart } = await opened();
    const [state, mark] = [{ ...freshState(), cursor: { etag: "v1" } }, MARK];
    const folders = new Map([["h", { marks: [mark], sharedAt: 4 }]]);
    await store.commit(1, { state, listing: [mark], folders, events: new Map([[1, eventsOf(["e"])]]) });
    const again = await restart();
    expect(again.state(1)).toEqual(state);
    expect(await again.listing(1)).toEqual([mark]);
    expect(await again.recall(1, ["h", "other"])).toEqual([{ marks: [mark], sharedAt: 4 }, undefined]);
    const [event] = await again.peek(1, [1], ALL);
    expect(event).toMatchObject({ id: "e", observed: 2, dated: 1, origin: named("a"), body: Buffer.from('"e é"') });
  });

  test("hands out a lane in order, within the limits, across restarts", async () => {
    const { store, restart } = await opened();
    const ids = numbered(50);
    await queueUp(store, 1, 1, eventsOf(ids, 10_000));
    const sent = [];
    for (let current = store; current.queue(1).events > 0; current = await restart()) {
      const batch = await current.peek(1, [1], { events: 20, bytes: 160_000 });
      expect(batch.length).toBeWithin(1, 16);
      const taken = batch.slice(0, 13);
      await current.settle(1, batch, new Array(taken.length).fill(DELIVERED));
      sent.push(...idsOf(taken));
    }
    expect(sent).toEqual(ids);
    const empty = await restart();
    expect(empty.queue(1).bytes).toBe(0);
    expect(await Array.fromAsync(empty.database.scan("chunk"))).toEqual([]);
  });

  test("keeps the lanes of feeds and sinks apart", async () => {
    const { store } = await opened();
    await Promise.all(
      [1, 2].flatMap((feed) => [1, 2].map((to) => queueUp(store, feed, to, eventsOf([`${feed}${to}`])))),
    );
    await store.settle(1, await store.peek(1, [1], ALL), [DELIVERED]);
    expect(idsOf(await store.peek(1, [1, 2], ALL))).toEqual(["21"]);
    expect(idsOf(await store.peek(2, [1, 2], ALL))).toEqual(["12", "22"]);
  });

  test("shows no event before its commit is durable", async () => {
    const { store } = await opened();
    const committing = queueUp(store, 1, 1, eventsOf(["e"]));
    expect(store.queue(1).isReady(1)).toBe(false);
    await committing;
    expect(store.queue(1).isReady(1)).toBe(true);
  });

  test("lists a rejected event with its reason, and queues it again", async () => {
    const { store, restart } = await opened();
    await queueUp(store, 1, 1, eventsOf(["good", "bad"]));
    await store.settle(1, await store.peek(1, [1], ALL), [DELIVERED, { is: "rejected", reason: "why" }]);
    const again = await restart();
    const listed = (await Array.fromAsync(listRejected(again))).flat();
    expect(listed).toMatchObject([{ sink: 1, feed: 1, reason: "why", event: eventsOf(["bad"])[0] }]);
    expect(await clearRejected(again, () => 2)).toBe(1);
    const last = await restart();
    expect(last.queue(1).rejected).toBe(0);
    expect(idsOf(await last.peek(2, [1], ALL))).toEqual(["bad"]);
  });

  test("follows a name, or else a vanished one's URL, and never gives an id to a stranger", async () => {
    const again = await (await opened()).restart();
    const claimed = await again.claim([named("renamed", "b"), named("new")], [named("y", "moved")]);
    expect(claimed).toEqual({ feedIds: [2, 3], sinkIds: [2] });
  });

  test("forgets one feed's memory, and keeps its queue", async () => {
    const { store } = await opened();
    const memory = { state: { ...freshState(), cursor: 1 }, listing: [MARK], folders: new Map([["h", { marks: [] }]]) };
    await queueUp(store, 1, 1, eventsOf(["e"]));
    await Promise.all([store.commit(1, memory), store.commit(2, memory)]);
    await store.forget(1);
    const memoryOf = async (id) => [store.state(id).cursor, await store.listing(id), await store.recall(id, ["h"])];
    expect(await memoryOf(1)).toEqual([undefined, [], [undefined]]);
    expect(await memoryOf(2)).toEqual([1, [MARK], [{ marks: [] }]]);
    expect(store.queue(1).events).toBe(1);
  });
}
