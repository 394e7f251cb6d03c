import {
  type Address,
  type Change,
  Evicted,
  type FeedId,
  type Row,
  SHARED,
  type Table,
  type Tables,
} from "../tables.ts";
import { changeIf, parametersOf } from "./changes.ts";
import type { Node } from "./node.ts";

/** Whether the node is still there, and so are all of its writes. */
const INTACT = (node: string, writes: string) =>
  `select from feedpipe_fences where node = ${node} and writes >= ${writes}`;

const GET = `select (select value from feedpipe_rows r where (r.kind, r.feed, r.key) = (a.kind, a.feed, a.key))
  from unnest($1::text[], $2::int[], $3::text[]) with ordinality as a(kind, feed, key, place)
  where $4::int is null
    or exists (select from feedpipe_nodes where id = $4 and expires > now()) and exists (${INTACT("$4", "$5")})
  order by place`;

const SCAN = (comparison: string) => `select feed, key, value from (
    select *, sum(octet_length(value)) over (order by feed, key) - octet_length(value) as before from (
      select feed, key, value from feedpipe_rows
      where kind = $1 and (feed, key) ${comparison} ($2, $3) and feed <= $4 order by feed, key limit 1000) as page) as sized
  where before < 1000000 order by feed, key`;

/**
 * The node must still be there, and hold every feed that it changes. Its writes are numbered: one may come twice when
 * an answer was lost, but none may come late, or follow one that the database has lost.
 */
const WRITE = changeIf(`update feedpipe_fences set writes = $8 where node = $7 and writes in ($8::bigint - 1, $8)
  and not exists (select from unnest($2::int[]) as changed where changed <> ${SHARED}
    and (select node from feedpipe_leases where feed = changed) is distinct from $7)
  returning 1`);

/** The state that several nodes share, as one of them may use it. */
export class PostgresTables implements Tables {
  readonly location: string;
  private writes = 0;

  constructor(private readonly node: Node) {
    this.location = node.location;
  }

  open(): Promise<void> {
    return this.node.open();
  }

  /** Fenced too, so that a node that wakes up late sends nothing that another may have sent. */
  async get(addresses: Address[]): Promise<(Buffer | undefined)[]> {
    if (addresses.length === 0) return [];
    const columns = (["table", "feed", "key"] as const).map((part) => addresses.map((address) => address[part]));
    const fence = [this.node.id, this.writes];
    const rows = await this.node.query<[Buffer | null]>(GET, [...columns, ...fence]);
    if (rows.length > 0) return rows.map(([value]) => value ?? undefined);
    const mayRenew = (await this.node.query(INTACT("$1", "$2"), fence)).length > 0;
    throw mayRenew ? new Error("this node's lease has run out") : new Evicted();
  }

  async scan(table: Table, only: FeedId | undefined, after: Address | undefined): Promise<Row[]> {
    const range = [table, after?.feed ?? only ?? SHARED, after?.key ?? "", only ?? 2 ** 31 - 1];
    const rows = await this.node.query<[FeedId, string, Buffer]>(SCAN(after ? ">" : ">="), range);
    return rows.map(([feed, key, value]) => ({ table, feed, key, value: value.toString() }));
  }

  async write(changes: Change[]): Promise<void> {
    const rows = await this.node.query<[boolean]>(WRITE, [...parametersOf(changes), this.node.id, this.writes + 1]);
    if (!rows[0]?.[0]) throw new Evicted();
    this.writes++;
  }

  /** Autovacuum does that. */
  async shrink(): Promise<void> {}

  close(): Promise<void> {
    return this.node.leave();
  }
}
