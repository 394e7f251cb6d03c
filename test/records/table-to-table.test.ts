import { afterAll, expect, test } from "bun:test";
import { startPostgres } from "../support/postgres.ts";
import { example, killThrice, slowly } from "./support.ts";

const postgres = startPostgres();
afterAll(() => postgres.remove());

const CUSTOMERS = `create table customers (id bigint primary key, name text, "user" text, balance numeric, ratio float8,
  tags text[], notes jsonb, photo bytea, born date, last_modified timestamptz not null default now());`;

async function setUp(rows) {
  const [source, target] = [
    await postgres.database(CUSTOMERS + rows),
    await postgres.database(CUSTOMERS + slowly("customers")),
  ];
  const app = example("table-to-table", {
    SOURCE_DATABASE_URL: source.url,
    TARGET_DATABASE_URL: target.url,
  });
  const rowsOf = (database, name) =>
    database.query(`select (id, ${name}, "user", balance, ratio, tags, notes, photo, born, last_modified)::text
      from customers order by id`);
  const expectCopy = async () => expect(await rowsOf(target, "name")).toEqual(await rowsOf(source, "upper(name)"));
  return { source, target, app, expectCopy };
}

test("every kind of value arrives as it was, through changes and changes back", async () => {
  const { source, app, expectCopy } = await setUp(`insert into customers values
    (9223372036854775807, 'ada', 'o''brien', 12345678901234567890.1230, 0.1, '{"a,b",NULL}',
      '{"n": 12345678901234567890, "d": 0.12345678901234567890, "s": "\\u017d"}', '\\x00ff', '1815-12-10', '2026-01-01 00:00:00.000001+00'),
    (2, null, null, 'NaN', 'Infinity', '{}', '"just text"', '', null, now()),
    (3, '', '', null, 1e300, null, '[1, {"a": null}]', null, 'infinity', now())`);
  for (const name of [undefined, "grace", "ada"]) {
    if (name) await source.query("update customers set name = $1, last_modified = now() where id > 3", [name]);
    expect((await app.once()).code).toBe(0);
    await expectCopy();
  }
  expect((await app.once()).stderr).toContain("nothing is new");
});

test("kills in the middle lose no row", async () => {
  const { target, app, expectCopy } = await setUp(`insert into customers (id, name, last_modified)
    select n, 'name ' || n, now() - (n % 7) * interval '1 hour' from generate_series(1, 30000) n`);
  const copied = async () => (await target.query("select count(*)::int from customers"))[0].count;
  await killThrice(app, copied);
  expect(await copied()).toBeLessThan(30_000);
  expect((await app.once()).code).toBe(0);
  await expectCopy();
  expect((await app.status()).feeds[0].entries).toBe(30_000);
});
