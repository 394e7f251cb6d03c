// The rows of a PostgreSQL query as a feed.
import * as z from "zod";
import { explain } from "../../base/errors.ts";
import { fingerprint } from "../../base/hash.ts";
import { checkNesting, parseExactJson } from "../../base/json.ts";
import { durationOrZero, text } from "../../base/keys.ts";
import { POSTGRES_SCHEMES, Postgres, postgresUrl, sqlState } from "../../postgres/client.ts";
import type { Entry, Item } from "../entry.ts";
import { defineSource, type FeedSettings, type Page, type Poll, type SourceContext } from "../source.ts";
import { asSubquery, Statement } from "./statement.ts";

const keys = {
  url: postgresUrl.describe("A `postgres://` URL."),
  query: text.describe("A `SELECT`. It runs in a read-only transaction."),
  key: z.array(text).min(1, "must not be empty").default(["id"]).describe("The columns that tell rows apart."),
  cursor: text.optional().describe("A column that grows when a row changes. Unset, each poll reads all rows."),
  overlap: durationOrZero.prefault("5m").describe("How much is read again, for transactions that commit late."),
};

type Settings = FeedSettings & z.output<z.ZodObject<typeof keys>>;
type Row = [json: string, cursor: string | null, id: string | null];

const PAGE = { firstRows: 16, rows: 1000, bytes: 1_000_000 };
/** The client replaces a lost connection unasked, and the new one has neither the transaction nor its cursor. */
const NO_TRANSACTION = ["25P01", "34000"];

/** Cursor values stay in PostgreSQL's own text, which keeps every digit. */
interface Place {
  /** Of the query that this holds for. */
  scope: string;
  /** Where the next poll starts. */
  from?: string | undefined;
  /** For a cursor that is no time: the highest value that a poll saw, which becomes `from` once `overlap` has passed. */
  pending?: { highest: string; at: number } | undefined;
}

function entryOf([json, , key]: Row, maxSize: number): Entry {
  const id = key ?? undefined;
  try {
    if (!json.startsWith("{")) throw new Error(`the row is larger than max_size (${maxSize} bytes)`);
    const data = parseExactJson(json);
    checkNesting(data);
    return { id, data };
  } catch (error) {
    return { id, position: { key: id ?? "null" }, problem: explain(error) };
  }
}

/** One poll. Its pages come from one snapshot and one sort, so it is linear with or without an index. */
class Reading {
  constructor(
    private readonly database: Postgres,
    private readonly settings: Settings,
    private readonly context: SourceContext,
    private readonly poll: Poll,
  ) {}

  async run(): Promise<Page> {
    const { query, key, cursor, max_size: maxSize } = this.settings;
    const startedAt = this.context.clock.now();
    // Fixed formats, so that a server's settings make no row look changed.
    await this.ask(`begin isolation level repeatable read, read only; set local timezone = 'UTC';
      set local datestyle = 'ISO'; set local intervalstyle = 'postgres'; set local bytea_output = 'hex';
      set local extra_float_digits = 1`);
    // With a parameter, the server takes one statement only.
    const { columns } = await this.ask(`select * from ${asSubquery(query)} limit $1`, [0]);
    const statement = new Statement(query, columns, key, cursor);
    const scope = fingerprint(JSON.stringify([this.context.address.shown, query, cursor, statement.timeType]));
    const stored = this.poll.cursor as Place | undefined;
    let place = stored?.scope === scope ? stored : { scope };

    const bound = place.from === undefined ? [] : [place.from];
    let following = await this.count(statement, bound);
    await this.ask(`declare page no scroll cursor for ${statement.select(bound.length > 0, maxSize)}`, bound);
    let highest: string | undefined;
    for (let wanted = PAGE.firstRows; ; ) {
      const rows = await this.ask<Row>(`fetch ${wanted} from page`);
      const items = rows.map((row): Item => ({ raw: fingerprint(row[0]), read: () => entryOf(row, maxSize) }));
      highest = rows.findLast(([, value]) => value !== null)?.[1] ?? highest;
      following -= rows.length;
      const isLast = rows.length < wanted;
      if (highest !== undefined && statement.timeType)
        place = { scope, from: await this.lessOverlap(highest, statement.timeType) };
      else if (highest !== undefined && isLast) place = this.afterCounter(place, highest, startedAt);
      if (isLast) return { items, cursor: place, following, exhaustive: true };
      await this.poll.commit({ items, cursor: place, following });
      const bytes = rows.reduce((sum, [json]) => sum + json.length, 0);
      wanted = Math.ceil(Math.min(PAGE.rows, wanted * 4, (wanted * PAGE.bytes) / bytes));
    }
  }

  private ask<Values extends unknown[]>(statement: string, values?: unknown[]) {
    return this.database.query<Values>(statement, values, this.poll.signal).catch((error) => {
      throw NO_TRANSACTION.includes(sqlState(error)) ? new Error("the connection to the database was lost") : error;
    });
  }

  /** Fails if rows share a key. They would be sent again at every poll, and overwrite each other in a table. */
  private async count(statement: Statement, bound: string[]): Promise<number> {
    const [survey] = await this.ask<[string | null, string | null]>(statement.survey(bound.length > 0), bound);
    const [count, shared = null] = survey ?? [];
    if (shared === null) return Number(count);
    throw new Error(`key is not unique: several rows have (${this.settings.key.join(", ")}) = (${shared})`);
  }

  /** One row that is dated in the future must not hide the changes before its time. */
  private async lessOverlap(highest: string, type: string): Promise<string | undefined> {
    const start = `least($1::text::${type}, now()::${type}) - $2::float8 * interval '1 millisecond'`;
    return (await this.ask<[string]>(`select (${start})::${type}::text`, [highest, this.settings.overlap]))[0]?.[0];
  }

  private afterCounter(place: Place, highest: string, startedAt: number): Place {
    const { scope, pending } = place;
    if (this.settings.overlap === 0) return { scope, from: highest };
    if (pending && startedAt - pending.at < this.settings.overlap) return place;
    return { scope, from: pending?.highest ?? place.from, pending: { highest, at: this.context.clock.now() } };
  }
}

export const sqlSource = defineSource(keys, {
  type: "sql",
  memory: "keyed",
  newestFirst: false,
  schemes: POSTGRES_SCHEMES,
  open: (settings, context) => ({
    async poll(poll) {
      const database = new Postgres(context.address.url, context.clock, settings.timeout);
      return new Reading(database, settings, context, poll).run().finally(() => database.close());
    },
  }),
});
