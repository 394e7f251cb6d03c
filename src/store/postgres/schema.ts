// The state's tables in PostgreSQL, and connections to them.
import type { Clock } from "../../base/clock.ts";
import { databaseOf, Postgres } from "../../postgres/client.ts";
import { checkFormat, FORMAT, noState } from "../tables.ts";

/** One string, and so one transaction. The lock makes nodes that start together take turns. */
const CREATE = `select pg_advisory_xact_lock(hashtext('feedpipe'));
  -- "version" rises whenever a node says what its config names.
  create table if not exists feedpipe_meta (format int primary key, version int not null);
  insert into feedpipe_meta select ${FORMAT}, 0 where not exists (select from feedpipe_meta);
  create table if not exists feedpipe_rows (
    kind text collate "C", feed int, key text collate "C", value bytea not null, primary key (kind, feed, key)
  ) with (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.05);
  -- An id is never given twice, which makes it the fencing token.
  create table if not exists feedpipe_nodes (
    id int generated always as identity primary key, name text not null, expires timestamptz not null, errors json
  );
  -- Apart from feedpipe_nodes, so that a long write does not hold up the renewal of its node's lease.
  create table if not exists feedpipe_fences (
    node int primary key references feedpipe_nodes on delete cascade, writes bigint not null
  );
  create table if not exists feedpipe_leases (
    feed int primary key, node int not null references feedpipe_nodes on delete cascade
  );
  -- What each node's config names. A row outlives its node for a while.
  create table if not exists feedpipe_configs (
    node int primary key, role text not null, home text not null, feeds int[] not null, sinks int[] not null,
    seen timestamptz not null
  )`;

const SESSION = {
  synchronous_commit: "on",
  default_transaction_isolation: "read committed",
  // A plan that was made for an empty queue would be ruinous for a full one.
  plan_cache_mode: "force_custom_plan",
  jit: "off",
};

export const connect = (url: string, clock: Clock, timeout: number, connections: number) =>
  new Postgres(url, clock, timeout, { connections, session: SESSION });

export async function prepareSchema(database: Postgres, url: string, mayCreate: boolean): Promise<void> {
  const [[exists] = []] = await database.query("select to_regclass('feedpipe_meta') is not null");
  if (!exists && !mayCreate) throw noState(databaseOf(url));
  if (!exists) await database.query(CREATE);
  const [[format] = []] = await database.query("select format from feedpipe_meta");
  checkFormat(Number(format), databaseOf(url));
}
