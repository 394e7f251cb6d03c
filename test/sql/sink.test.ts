import { afterAll, expect, test } from "bun:test";
import { sinkContract } from "../sinks/contract.ts";
import { project } from "../support/binary.ts";
import { PASSWORD, startPostgres } from "../support/postgres.ts";

const postgres = startPostgres();
afterAll(() => postgres.remove());

const block = (url, table, keys = "") => `[sink.out]\ntype = "sql"\nurl = "${url}"\ntable = '${table}'\n${keys}\n`;

sinkContract("sql", async () => {
  const database = await postgres.database(
    "create table events (serial serial, event_id text, title text, summary text, revision int, feed jsonb)",
  );
  return {
    block: block(database.url, "events"),
    arrived: () => database.query("select * from events order by serial"),
    down: () => postgres.stop("immediate"),
    up: () => postgres.start(),
  };
});

async function setUp(schema, records, { table = "things", keys = 'key = ["id"]', url = (same) => same } = {}) {
  const database = await postgres.database(schema);
  const feed = '[[feed]]\ntype = "json"\nurl = "records.json"\nidentity = "data"\nsinks = ["out"]';
  const app = project(`drain_timeout = "2s"\n${feed}\n${block(url(database.url), table, keys)}`);
  // A JSON API lists the newest first.
  app.write("records.json", JSON.stringify(records.toReversed()));
  const reasons = async () => (await app.command("rejected")).events().map(({ reason }) => reason);
  return { database, app, reasons };
}

test("upserts in order, and leaves alone what a record does not mention", async () => {
  const { app, database } = await setUp(
    `create table things (id int generated always as identity primary key, name text, size int default 5,
      twice int generated always as (size * 2) stored)`,
    [
      { id: 1, name: "a" },
      { id: 1, name: "b" },
      { id: "1", name: "c" },
      { ID: 2, Name: "", size: "", twice: 1 },
      { id: 1, size: 6 },
    ],
  );
  expect((await app.once()).code).toBe(0);
  expect(await database.query("select * from things order by id")).toEqual([
    { id: 1, name: "c", size: 6, twice: 12 },
    { id: 2, name: "", size: null, twice: null },
  ]);
});

test("each bad record is rejected alone", async () => {
  const good = Array.from({ length: 40 }, (_, id) => ({ id, name: "ok" }));
  const bad = [
    { id: "x", name: "ok" },
    { id: 41, name: "too long" },
    { id: 42, name: null },
    { id: 43, name: "\0" },
  ];
  const odd = [{ id: 44, nmae: "ok" }, { name: "ok" }, "text"];
  const { app, database, reasons } = await setUp("create table things (id int primary key, name varchar(3) not null)", [
    ...good.slice(0, 20),
    ...bad,
    ...good.slice(20),
    ...odd,
  ]);
  expect((await app.once()).code).toBe(1);
  expect(await database.query("select * from things order by id")).toEqual(good);
  expect(await reasons()).toEqual(
    ["integer", "too long", "not-null", "Unicode", '"nmae" has no column', 'key "id"', "not an object"].map((part) =>
      expect.stringContaining(part),
    ),
  );
});

test("a value that its type reports as a syntax error or an internal one blocks nothing", async () => {
  const { app, database, reasons } = await setUp(
    "create extension hstore; create table things (id int primary key, words tsvector, pairs hstore)",
    [
      { id: 1, words: "'open" },
      { id: 2, pairs: "a=>" },
      { id: 3, words: "", pairs: "" },
    ],
  );
  expect((await app.once()).code).toBe(1);
  expect(await database.query("select * from things")).toEqual([{ id: 3, words: "", pairs: "" }]);
  expect(await reasons()).toHaveLength(2);
});

test("text for a JSON column is JSON in a CSV file, and a string elsewhere", async () => {
  const { app, database, reasons } = await setUp(
    "create domain document as jsonb; create table things (id int primary key, doc document)",
    [],
  );
  const feed = '[[feed]]\ntype = "directory"\nurl = "in"\nsettle = "0s"\nsinks = ["out"]';
  app.configure(`${feed}\n${block(database.url, "things")}`);
  app.write("in/a.CSV", 'id;doc\n1;"{""n"": 12345678901234567890}"\n2;\n3;{oops\n');
  app.write("in/b.jsonl", '{"id": 4, "doc": "{}"}\n{"id": 5, "doc": ""}');
  await app.once();
  const rows = await database.query("select doc::text from things order by id");
  expect(rows.map(({ doc }) => doc)).toEqual(['{"n": 12345678901234567890}', null, '"{}"', '""']);
  expect(await reasons()).toEqual([expect.stringContaining('"doc" is not JSON')]);
});

test("names are quoted and values stay values", async () => {
  const record = { user: "'); drop table x; --", 'a"b': "$1" };
  const { app, database } = await setUp(
    'create schema "Odd"; create table "Odd"."order; --" ("user" text primary key, "a""b" text)',
    [record],
    { table: "Odd.order; --", keys: 'key = ["user"]' },
  );
  expect((await app.once()).code).toBe(0);
  expect(await database.query('select * from "Odd"."order; --"')).toEqual([record]);
});

test.each([
  ["a missing table", "", {}, "does not exist"],
  ["a key that is no column", "create table things (name text)", {}, "the columns of"],
  ["a key that is not unique", "create table things (id int)", {}, "no unique"],
  ["a refused login", "", { url: (url) => url.replace(PASSWORD, "wrong-password") }, "authentication failed"],
])("%s pauses the sink, and fails check --connect", async (_name, schema, options, message) => {
  const { app, reasons } = await setUp(schema, [{ id: 1 }], options);
  const run = await app.once();
  expect(run).toMatchObject({ code: 75, stderr: expect.stringMatching(new RegExp(`sink paused.*${message}`)) });
  expect(run.stderr).not.toMatch(/wrong-password|hush/);
  expect(await reasons()).toEqual([]);
  expect((await app.command("check", "--connect")).code).toBe(1);
});

test("check --connect writes nothing", async () => {
  const { app, database } = await setUp("create table things (id int primary key)", [{ id: 1 }]);
  expect((await app.command("check", "--connect")).code).toBe(0);
  expect(await database.query("select * from things")).toEqual([]);
});
