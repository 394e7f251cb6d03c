import type { Change } from "../tables.ts";

/**
 * One statement, so that a node that freezes holds no lock. `guard` is a query that may use `$7` onwards, and the
 * changed feeds in `$2`. The changes, and the `also` clauses, apply if it gives a row. The statement says whether it did.
 */
export const changeIf = (guard: string, also = "") => `with guard as (${guard}), ${also && `${also},`}
  changes as (
    select * from unnest($1::text[], $2::int[], $3::text[], $4::int[], $5::int[]) as c(kind, feed, key, start, length)
    where exists (select from guard)),
  deleted as (
    delete from feedpipe_rows r using changes c
    where c.length < 0 and (r.kind, r.feed, r.key) = (c.kind, c.feed, c.key)),
  written as (
    insert into feedpipe_rows select kind, feed, key, substring($6::bytea from start for length) from changes
    where length >= 0 on conflict (kind, feed, key) do update set value = excluded.value)
  select exists (select from guard)`;

/** `$1` to `$6`. The values travel as one binary string, since a list of them would be spelt in hexadecimal. */
export function parametersOf(all: Change[]): unknown[] {
  const changes = [...new Map(all.map((one) => [`${one.table}/${one.feed}/${one.key}`, one])).values()];
  const values = changes.map(({ value }) => (typeof value === "string" ? Buffer.from(value) : value));
  let end = 1;
  const starts = values.map((value) => {
    const start = end;
    end += value?.length ?? 0;
    return start;
  });
  return [
    changes.map(({ table }) => table),
    changes.map(({ feed }) => feed),
    changes.map(({ key }) => key),
    starts,
    values.map((value) => value?.length ?? -1),
    Buffer.concat(values.filter((value) => value !== undefined)),
  ];
}
