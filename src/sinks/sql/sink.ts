// Inserts or upserts records into a PostgreSQL table.
import * as z from "zod";
import { MINUTE } from "../../base/clock.ts";
import { explain } from "../../base/errors.ts";
import type { QueuedEvent, Verdict } from "../../base/event.ts";
import { text } from "../../base/keys.ts";
import { databaseOf, Postgres, postgresUrl, sqlState } from "../../postgres/client.ts";
import { defineSink, delivered, type Outcome } from "../sink.ts";
import { type Row, Table, WrongTable } from "./table.ts";

const keys = {
  url: postgresUrl.describe("A `postgres://` URL."),
  table: text.describe("An existing table, as `name` or `schema.name`, in its exact letter case."),
  key: z.array(text).default([]).describe("The columns to upsert by. With none, every record is inserted."),
};

/**
 * SQLSTATEs: bad values, broken constraints, sizes past a limit, and what a trigger raises. Types such as tsvector
 * and hstore report a bad value as a syntax error or an internal one.
 */
const BAD_DATA = /^(?:2[1237]|44|54|P0|42601|XX000)/;
/** A refused login, a missing database, schema, table or right, and a read-only server. */
const NEEDS_MENDING = /^(?:28|3[DF]|42|0A|25006)/;

/** Neighbours that one statement can take: the same columns, and no key twice. */
function* runsOf(rows: (Row | string)[]): Generator<Row[] | string> {
  let run: Row[] = [];
  const runKeys = new Set<string>();
  for (const row of rows) {
    if (run.length > 0 && (typeof row === "string" || row.shape !== run[0]?.shape || runKeys.has(row.key))) {
      yield run;
      run = [];
      runKeys.clear();
    }
    if (typeof row === "string") yield row;
    else {
      run.push(row);
      if (row.key) runKeys.add(row.key);
    }
  }
  if (run.length > 0) yield run;
}

export const sqlSink = defineSink(keys, {
  type: "sql",
  backfill: true,
  forRecords: true,
  destination: ({ url, table }) => `${databaseOf(url)} ${table}`,
  open({ url, table: name, key }, { clock }) {
    const database = new Postgres(url, clock, 2 * MINUTE);

    /** Halves a run that is refused until its bad rows stand alone. */
    async function write(table: Table, run: Row[], verdicts: Verdict[], signal: AbortSignal): Promise<void> {
      try {
        await database.query(table.insert(run[0]), [JSON.stringify(run.map(({ values }) => values))], signal);
        verdicts.push(...delivered(run.length));
      } catch (error) {
        if (!BAD_DATA.test(sqlState(error))) throw error;
        if (run.length === 1) return void verdicts.push({ is: "rejected", reason: explain(error) });
        await write(table, run.slice(0, run.length >> 1), verdicts, signal);
        await write(table, run.slice(run.length >> 1), verdicts, signal);
      }
    }

    async function send(events: QueuedEvent[], signal: AbortSignal): Promise<Outcome> {
      const verdicts: Verdict[] = [];
      try {
        const table = await Table.describe(database, name, key, signal);
        const rows = events.map((event) => table.rowOf(event));
        for (const run of runsOf(rows)) {
          if (typeof run === "string") verdicts.push({ is: "rejected", reason: run });
          else await write(table, run, verdicts, signal);
        }
        return { verdicts };
      } catch (error) {
        const is = error instanceof WrongTable || NEEDS_MENDING.test(sqlState(error)) ? "pause" : "retry";
        return { verdicts, hold: { is, reason: explain(error) } };
      }
    }

    return {
      limits: { events: 2000, bytes: 2_000_000 },
      concurrency: 1,
      send,
      async check(signal) {
        const table = await Table.describe(database, name, key, signal);
        await database.query(`explain ${table.insert()}`, ["[]"], signal);
      },
      close: () => database.close(),
    };
  },
});
