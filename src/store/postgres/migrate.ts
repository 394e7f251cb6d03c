import { type Clock, MINUTE } from "../../base/clock.ts";
import { EXIT, Fatal } from "../../base/errors.ts";
import { databaseOf } from "../../postgres/client.ts";
import type { Database } from "../database.ts";
import { TABLES } from "../tables.ts";
import { changeIf, parametersOf } from "./changes.ts";
import { connect, prepareSchema } from "./schema.ts";

/** Copies a whole state into an empty one, in one transaction. */
export async function copyToPostgres(from: Database, url: string, clock: Clock): Promise<void> {
  const database = connect(url, clock, 2 * MINUTE, 1);
  try {
    await prepareSchema(database, url, true);
    await database.transaction(async (query) => {
      // A node that starts meanwhile waits for this row.
      await query("update feedpipe_meta set version = version + 1");
      if ((await query("select 1 from feedpipe_rows limit 1")).length > 0) {
        throw new Fatal(`${databaseOf(url)} holds a state already; migrate needs an empty one`, EXIT.failed);
      }
      for (const table of TABLES) {
        for await (const rows of from.scan(table)) await query(changeIf("select"), parametersOf(rows));
      }
    });
  } finally {
    await database.close();
  }
}
