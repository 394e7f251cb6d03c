import { resolve } from "node:path";
import { EXIT, Fatal } from "../base/errors.ts";
import { writeOut } from "../base/stdout.ts";
import { plural, printable } from "../base/text.ts";
import { findState } from "../config/load.ts";
import { databaseOf } from "../postgres/client.ts";
import { LevelFolder } from "../store/level-folder.ts";
import { copyToPostgres } from "../store/postgres/migrate.ts";
import { services } from "./services.ts";
import { holdFolder } from "./state.ts";

export async function migrate(file: string, options: { from?: string }): Promise<number> {
  const { url, ...configured } = findState(file);
  if (!url) throw new Fatal(`${file} has no state_url to move the state to`, EXIT.config);
  const folder = resolve(options.from ?? configured.folder);
  const store = await holdFolder(folder, false, 0);
  try {
    await copyToPostgres(store.database, url, services.clock);
    new LevelFolder(folder).markMoved(databaseOf(url));
  } finally {
    await store.close();
  }
  const moved = `moved the state of ${plural(store.feeds.byId.size, "feed")} from ${folder} to ${databaseOf(url)}`;
  await writeOut(`${printable(moved)}\n`);
  return EXIT.done;
}
