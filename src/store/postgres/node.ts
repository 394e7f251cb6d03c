// One process's session in the shared state: its lease, the feeds that it holds, and what it sees of the others.
import { hostname } from "node:os";
import { type Clock, MINUTE, SECOND } from "../../base/clock.ts";
import { EXIT, explain, Fatal } from "../../base/errors.ts";
import { databaseOf, type Postgres, sqlState } from "../../postgres/client.ts";
import { type Change, Evicted, type FeedId, type SinkId } from "../tables.ts";
import { changeIf, parametersOf } from "./changes.ts";
import { connect, prepareSchema } from "./schema.ts";

const LEASE = "interval '15 seconds'";
/** After the database was away, every lease has run out. Nodes get time for one attempt that hangs, and the next. */
export const GRACE = 8 * SECOND;
/** How long a node that is gone keeps the feeds and sinks of its config from counting as removed. */
const CONFIG_KEPT = "interval '10 minutes'";
/** A longer answer could fill the socket of a frozen node, whose statement would then keep its locks. */
const FEEDS_AT_ONCE = 2000;

const EXPIRED = `expires < now() and pg_postmaster_start_time() < now() - interval '${GRACE} milliseconds'`;
const OUTDATED = `not exists (select from feedpipe_nodes where id = c.node) and (role = 'command'
  or seen < now() - ${CONFIG_KEPT} or exists (select from feedpipe_configs n where n.home = c.home and n.node > c.node))`;

/** A refused login, and a missing database, schema or right. */
const MISCONFIGURED = /^(?:28|3[DF]|42501)/;

/** Daemons share the feeds. A single run or a command borrows those that it needs. A reader takes no part. */
export type Role = "daemon" | "once" | "command" | "reader";

export interface NodeConfig {
  node: number;
  role: Role;
  isLive: boolean;
  feeds: FeedId[];
  sinks: SinkId[];
}

export interface View {
  version: number;
  /** Changes when a node or a config comes or goes. */
  members: string;
  needsTidying: boolean;
}

export class Node {
  readonly name = `${hostname()}:${process.pid}`;
  readonly location: string;
  /** The fencing token. Undefined before joining, and for a reader. */
  id: number | undefined;
  private readonly work: Postgres;
  /** For the lease alone, so that it waits behind nothing, and so that a database that is away shows soon. */
  private readonly pulse: Postgres;
  private leaving: Promise<void> | undefined;

  constructor(
    private readonly url: string,
    readonly role: Role,
    clock: Clock,
    /** The config file. A node with the same host and file is this one's predecessor. */
    private readonly file = "",
  ) {
    this.location = databaseOf(url);
    this.work = connect(url, clock, 2 * MINUTE, 3);
    this.pulse = connect(url, clock, 5 * SECOND, 1);
  }

  async query<Row extends unknown[]>(text: string, values?: unknown[], database = this.work): Promise<Row[]> {
    if (this.leaving) throw new Fatal("the state is closed", EXIT.later);
    return database.query<Row>(text, values);
  }

  /** Joins, or goes on with the same session over new connections. */
  async open(): Promise<void> {
    await Promise.all([this.work.close(), this.pulse.close()]);
    if (this.id !== undefined) return void (await this.renew());
    try {
      await prepareSchema(this.pulse, this.url, this.role === "daemon" || this.role === "once");
      if (this.role === "reader") return;
      const joined = await this.query<[number]>(
        `with node as (insert into feedpipe_nodes (name, expires) values ($1, now() + ${LEASE}) returning id)
        insert into feedpipe_fences select id, 0 from node returning node`,
        [this.name],
      );
      this.id = joined[0]?.[0];
    } catch (error) {
      if (!MISCONFIGURED.test(sqlState(error))) throw error;
      throw new Fatal(`cannot use ${this.location} for the state: ${explain(error)}`, EXIT.config);
    }
  }

  /** Renews the lease on all of this node's feeds. `errors` says which of its sinks fail. */
  async renew(errors?: Map<SinkId, string>): Promise<View> {
    const [row] = await this.query<[number, string, boolean]>(
      `with renewed as (
        update feedpipe_nodes set expires = now() + ${LEASE}, errors = coalesce($2::text::json, errors)
        where id = $1 returning id),
      kept as (update feedpipe_configs set seen = now() where node in (select id from renewed))
      select version,
        concat(array(select id from feedpipe_nodes order by 1), array(select node from feedpipe_configs order by 1)),
        exists (select from feedpipe_nodes where id <> $1 and ${EXPIRED})
          or exists (select from feedpipe_configs c where ${OUTDATED})
      from feedpipe_meta, renewed`,
      [this.id, errors ? JSON.stringify([...errors]) : null],
      this.pulse,
    );
    if (!row) throw new Evicted();
    return { version: row[0], members: row[1], needsTidying: row[2] };
  }

  /** Removing a node frees its feeds, and ends its right to write. */
  async tidy(): Promise<void> {
    await this.query(
      `delete from feedpipe_nodes where id in (
        select id from feedpipe_nodes where id <> $1 and ${EXPIRED} for update skip locked)`,
      [this.id],
    );
    await this.query(`delete from feedpipe_configs c where ${OUTDATED}`);
  }

  async configs(): Promise<NodeConfig[]> {
    const rows = await this.query<[number, Role, boolean, FeedId[], SinkId[]]>(
      `select node, role, exists (select from feedpipe_nodes where id = node), to_json(feeds), to_json(sinks)
      from feedpipe_configs order by node`,
    );
    return rows.map(([node, role, isLive, feeds, sinks]) => ({ node, role, isLive, feeds, sinks }));
  }

  /** Writes changes to the names, and what this node names, unless someone has done so since `version`. */
  async publish(version: number, changes: Change[], { feeds, sinks }: Pick<NodeConfig, "feeds" | "sinks">) {
    const statement = changeIf(
      `update feedpipe_meta set version = version + 1
      where version = $7 and exists (select from feedpipe_nodes where id = $8) returning 1`,
      `named as (insert into feedpipe_configs select $8, $9, $10, $11::int[], $12::int[], now() from guard
        on conflict (node) do update set feeds = excluded.feeds, sinks = excluded.sinks)`,
    );
    const home = `${this.role} ${hostname()} ${this.file}`;
    const values = [...parametersOf(changes), version, this.id, this.role, home, feeds, sinks];
    return (await this.query<[boolean]>(statement, values))[0]?.[0] === true;
  }

  /** Takes those of the feeds that are free. Returns all of them that this node holds. */
  async acquire(feeds: FeedId[]): Promise<FeedId[]> {
    const held: FeedId[] = [];
    // In one order for all, so that two nodes cannot wait for each other.
    const ordered = feeds.toSorted((a, b) => a - b);
    for (let start = 0; start < ordered.length; start += FEEDS_AT_ONCE) {
      const rows = await this.query<[FeedId]>(
        `with taken as (
          insert into feedpipe_leases select unnest($2::int[]), $1 on conflict do nothing returning feed)
        select feed from taken union all select feed from feedpipe_leases where node = $1 and feed = any($2)`,
        [this.id, ordered.slice(start, start + FEEDS_AT_ONCE)],
      );
      held.push(...rows.flat());
    }
    return held;
  }

  async release(feeds: FeedId[]): Promise<void> {
    await this.query("delete from feedpipe_leases where node = $1 and feed = any($2::int[])", [this.id, feeds]);
  }

  /** The nodes whose lease runs. */
  async roster(): Promise<{ name: string; feeds: FeedId[]; errors: [SinkId, string][] }[]> {
    const rows = await this.query<[string, FeedId[], [SinkId, string][] | null]>(
      `select name, to_json(array(select feed from feedpipe_leases where node = id)), errors
      from feedpipe_nodes where expires > now() order by id`,
    );
    return rows.map(([name, feeds, errors]) => ({ name, feeds, errors: errors ?? [] }));
  }

  /** Frees this node's feeds, and cuts off its statements. */
  leave(): Promise<void> {
    this.leaving ??= this.signOff();
    return this.leaving;
  }

  private async signOff(): Promise<void> {
    // If this fails, the lease runs out.
    if (this.id) await this.pulse.query("delete from feedpipe_nodes where id = $1", [this.id]).catch(() => {});
    await Promise.all([this.work.close(), this.pulse.close()]);
  }
}
