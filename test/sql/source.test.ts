import { afterAll, expect, test } from "bun:test";
import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { PASSWORD, startPostgres } from "../support/postgres.ts";

const postgres = startPostgres("fsync = off\ntimezone = 'Asia/Tokyo'\ndatestyle = 'German'\nextra_float_digits = 0");
afterAll(() => postgres.remove());

const THINGS = "create table things (id int primary key, name text, changed timestamptz);";
const CURSOR = 'cursor = "changed"';

async function setUp(schema, keys = "", query = "select * from things") {
  const database = await postgres.database(schema);
  const app = project("");
  const configure = (text) =>
    app.configure(`[[feed]]\nname = "t"\ntype = "sql"\nurl = "${database.url}"\nquery = '''${text}'''\n${keys}`);
  configure(query);
  const poll = async () => {
    const run = await app.once();
    expect(run.stderr).not.toContain("poll failed");
    return run.events();
  };
  const changes = async () => (await poll()).map(({ id, change }) => `${id} ${change}`);
  return { database, app, configure, poll, changes };
}

test("values keep every digit, whatever the server's formats are", async () => {
  const { poll } = await setUp(`create domain money_amount as numeric;
    create table things (id bigint, "user" text, "a""b" money_amount, big bigint[], at timestamptz, doc jsonb, gone text, r float8, ok bool);
    insert into things values (9007199254740993, 'Žluť', 0.10, '{9007199254740993}', '2026-01-02 03:04:05.123456+00', '{"a": [1, null]}', null, 0.30000000000000004, true)`);
  const [event] = await poll();
  expect(event.id).toBe("9007199254740993");
  expect(event.data).toEqual({
    id: "9007199254740993",
    user: "Žluť",
    'a"b': "0.10",
    big: ["9007199254740993"],
    at: "2026-01-02T03:04:05.123456+00:00",
    doc: { a: [1, null] },
    gone: null,
    r: 0.30000000000000004,
    ok: true,
  });
});

test("ties in the cursor survive paging, and nothing comes twice", async () => {
  const { database, poll, changes } = await setUp(
    `${THINGS} insert into things select n, 'x', '2026-01-01 00:00:00.000001+00' from generate_series(1, 2500) n`,
    `${CURSOR}\noverlap = "0s"`,
  );
  expect((await poll()).map(({ data }) => data.id)).toEqual(Array.from({ length: 2500 }, (_, index) => index + 1));
  await database.query("insert into things values (0, 'x', '2026-01-01 00:00:00.000001+00')");
  await database.query("insert into things values (-1, 'x', '2026-01-01 00:00:00+00')");
  expect(await changes()).toEqual(["0 new"]);
});

test("a transaction that commits late is read, within overlap", async () => {
  const { database, changes } = await setUp(THINGS, CURSOR);
  await using slow = new Bun.SQL({ url: database.url, max: 1 });
  await slow.unsafe("begin; insert into things values (1, 'late', now() - interval '4 minutes')");
  await database.query("insert into things values (2, 'prompt', now())");
  expect(await changes()).toEqual(["2 new"]);
  await slow.unsafe("commit; insert into things values (3, 'too late', now() - interval '6 minutes')");
  expect(await changes()).toEqual(["1 new"]);
});

test("a cursor in the future, or none, hides no row", async () => {
  const { database, changes } = await setUp(`${THINGS} insert into things values (1, 'a', 'infinity')`, CURSOR);
  expect(await changes()).toEqual(["1 new"]);
  await database.query("insert into things values (2, 'b', now()), (3, 'c', null)");
  expect(await changes()).toEqual(["2 new", "3 new"]);
  expect(await changes()).toEqual([]);
});

test("a counter as the cursor reads late commits too, until overlap has passed", async () => {
  const schema = `${THINGS} insert into things values (10, 'a')`;
  const patient = await setUp(schema, 'cursor = "id"');
  const hasty = await setUp(schema, 'cursor = "id"\noverlap = "1ms"');
  for (const { changes, database } of [patient, hasty]) {
    expect([await changes(), await changes()]).toEqual([["10 new"], []]);
    await database.query("insert into things values (9, 'b'), (11, 'c')");
  }
  expect([await patient.changes(), await hasty.changes()]).toEqual([["9 new", "11 new"], ["11 new"]]);
});

test("without a cursor, a change and a change back are both updates", async () => {
  const { database, poll, configure } = await setUp(
    "create table things (a int, b text, name text); insert into things values (1, 'x', 'first')",
    'key = ["a", "b"]',
  );
  const events = await poll();
  for (const name of ["second", "first"]) {
    await database.query("update things set name = $1", [name]);
    events.push(...(await poll()));
  }
  expect(events.map(({ data, revision }) => `${data.name} ${revision}`)).toEqual(["first 1", "second 2", "first 3"]);
  expect(new Set(events.map(({ entry_key }) => entry_key)).size).toBe(1);
  configure("select name, b, a from things; -- reordered");
  expect(await poll()).toEqual([]);
});

test.each([
  ["2", ["99 new", "100 new"]],
  ['"none"', []],
])("backfill = %s sends the newest rows only", async (backfill, expected) => {
  const { changes } = await setUp(
    `${THINGS} insert into things select n, 'x', now() from generate_series(1, 100) n`,
    `${CURSOR}\nbackfill = ${backfill}`,
  );
  expect([await changes(), await changes()]).toEqual([expected, []]);
});

test("a row past max_size is rejected alone, with its key", async () => {
  const { app, changes } = await setUp(
    `${THINGS} insert into things values (1, 'a'), (2, repeat('x', 2000)), (3, 'c')`,
    'max_size = "1KB"',
  );
  expect(await changes()).toEqual(["1 new", "3 new"]);
  expect((await app.command("rejected")).events()).toMatchObject([
    { reason: expect.stringContaining("max_size"), event: { position: { key: "2" } } },
  ]);
});

test.each([
  ["select name from things", "", "the query's columns are: name"],
  ["select id from things", CURSOR, 'cursor is \\"changed\\"'],
  ["select id, id from things", "", "two columns"],
  ["select n / 2 as id from generate_series(1, 2) n union all select 1", "", "several rows have (id) = (1)"],
  ["select * from nothing", "", "does not exist"],
  ["select 1 as id) q; commit; drop table things; select * from (select 1", "", "multiple commands"],
  ["select nextval('counter') as id", "", "read-only"],
  ["select 1 as id from pg_sleep(60)", 'timeout = "1s"', "did not answer within 1s"],
])("the poll of %s fails and says why", async (query, keys, message) => {
  const { app } = await setUp(`${THINGS} create sequence counter`, keys, query);
  expect(await app.once()).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test("a connection that is cut in a poll is named, and loses and repeats nothing", async () => {
  const { app, database, poll } = await setUp(
    `${THINGS} insert into things select n, 'x', now() from generate_series(1, 20000) n`,
    CURSOR,
  );
  const daemon = app.daemon();
  await eventually("the first rows", () => daemon.stdout);
  await database.query("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'feedpipe'");
  await eventually("the failure", () => daemon.stderr.includes("poll failed"));
  await daemon.stop();
  expect(daemon.stderr).toMatch(/poll failed.*connection/i);
  const ids = [...daemon.events(), ...(await poll())].map(({ id }) => id);
  expect([ids.length, new Set(ids).size]).toEqual([20_000, 20_000]);
});

test("a database that is down loses nothing, and its password shows nowhere", async () => {
  const { app, database } = await setUp(`${THINGS} insert into things values (1, 'a', now())`, CURSOR);
  postgres.stop();
  const failed = await app.once();
  postgres.start();
  await database.query("insert into things values (2, 'b', now())");
  const worked = await app.once();
  expect([failed.code, worked.events().map(({ id }) => id)]).toEqual([1, ["1", "2"]]);
  expect(failed.stderr + worked.stdout + JSON.stringify(await app.status())).not.toContain(PASSWORD);
});
