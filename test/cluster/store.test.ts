import { afterAll, expect, test } from "bun:test";
import { systemClock } from "../../src/base/clock.ts";
import { Node } from "../../src/store/postgres/node.ts";
import { PostgresTables } from "../../src/store/postgres/tables.ts";
import { Evicted } from "../../src/store/tables.ts";
import { simulate } from "../delivery/simulation.ts";
import { storeContract } from "../store/contract.ts";
import { afterTest } from "../support/cleanup.ts";
import { startPostgres } from "../support/postgres.ts";

const postgres = startPostgres();
afterAll(() => postgres.remove());

/** A node that takes whichever of the first feeds are free as it opens. */
function tablesOn(url, feeds = Array.from({ length: 40 }, (_, index) => index + 1)) {
  const node = new Node(url, "daemon", systemClock);
  const tables = new PostgresTables(node);
  return Object.assign(tables, { open: () => node.open().then(() => node.acquire(feeds)) });
}

async function postgresState() {
  const { url } = await postgres.database();
  return () => tablesOn(url);
}

storeContract("PostgreSQL", postgresState);

test.each([1, 2, 3])("simulation seed %d loses nothing, repeats only in doubt, and keeps order", async (seed) => {
  const { faults, read, restarts, failedWrites } = await simulate(await postgresState(), seed);
  expect(faults).toEqual([]);
  expect(read).toBeGreaterThan(20);
  expect(Math.min(restarts, failedWrites)).toBeGreaterThan(1);
});

async function opened(url, feeds) {
  const tables = tablesOn(url, feeds);
  afterTest(() => tables.close());
  await tables.open();
  return tables;
}

const state = (feed, value) => ({ table: "state", feed, key: "", value });

test("nodes that start together make the tables once, and never hold the same feed", async () => {
  const database = await postgres.database();
  const nodes = await Promise.all(Array.from({ length: 8 }, () => opened(database.url, [1])));
  const writes = await Promise.allSettled(nodes.map((tables) => tables.write([state(1, "mine")])));
  expect(writes.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  expect(await database.query("select format from feedpipe_meta")).toHaveLength(1);
});

test("a node that was removed can neither read nor write, nor come back", async () => {
  const database = await postgres.database();
  const frozen = await opened(database.url, [1]);
  await database.query("delete from feedpipe_nodes");
  const heir = await opened(database.url, [1]);
  await heir.write([state(1, "heir")]);
  await expect(frozen.write([state(1, "stale")])).rejects.toThrow(Evicted);
  await expect(frozen.write([{ table: "trouble", feed: 0, key: "1", value: "stale" }])).rejects.toThrow(Evicted);
  await expect(frozen.get([state(1)])).rejects.toThrow(Evicted);
  await expect(frozen.open()).rejects.toThrow(Evicted);
  expect((await heir.get([state(1)])).map(String)).toEqual(["heir"]);
});

test("a write that touches another node's feed changes nothing", async () => {
  const { url } = await postgres.database();
  const [first, second] = [await opened(url, [1]), await opened(url, [1, 2])];
  await expect(second.write([state(2, "own"), state(1, "foreign")])).rejects.toThrow(Evicted);
  expect(await first.get([state(1), state(2)])).toEqual([undefined, undefined]);
});

test("a node notices a database that has lost its last write", async () => {
  const database = await postgres.database();
  const tables = await opened(database.url, [1]);
  await tables.write([state(1, "lost in a failover")]);
  await database.query("update feedpipe_fences set writes = writes - 1");
  await expect(tables.write([state(1, "next")])).rejects.toThrow(Evicted);
});

test("a newer format is refused", async () => {
  const database = await postgres.database();
  await opened(database.url, []);
  await database.query("update feedpipe_meta set format = format + 1");
  await expect(opened(database.url, [])).rejects.toThrow("run a newer feedpipe");
});

test("a row that a failover has lost is not taken for damage", async () => {
  const database = await postgres.database();
  const tables = await opened(database.url, [1]);
  await tables.write([state(1, "lost in a failover")]);
  await database.query("update feedpipe_fences set writes = writes - 1; delete from feedpipe_rows");
  await expect(tables.get([state(1)])).rejects.toThrow(Evicted);
});

test("a lease that has run out stops reads until it is renewed", async () => {
  const database = await postgres.database();
  const tables = await opened(database.url, [1]);
  await database.query("update feedpipe_nodes set expires = now()");
  await expect(tables.get([state(1)])).rejects.toThrow("lease has run out");
  await tables.open();
  expect(await tables.get([state(1)])).toEqual([undefined]);
});

test("a value may hold any character, whatever the database's encoding", async () => {
  const { url, name, query } = await postgres.database();
  await query(`create database ${name}_latin encoding 'LATIN1' template template0`);
  const tables = await opened(`${url}_latin`, [1]);
  await tables.write([state(1, "\0 日本")]);
  expect(await tables.scan("state", 1, undefined)).toEqual([state(1, "\0 日本")]);
});
