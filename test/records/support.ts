import { readFileSync } from "node:fs";
import { join } from "node:path";
import { project, ROOT } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";

export const example = (name, env, more = "") =>
  project(readFileSync(join(ROOT, "examples", `${name}.toml`), "utf8") + more, env);

/** Starts the daemon three times, and kills it as soon as `progress()` has risen. */
export async function killThrice(app, progress) {
  for (let kill = 0; kill < 3; kill++) {
    const [before, daemon] = [await progress(), app.daemon()];
    await eventually("progress", async () => (await progress()) > before);
    await daemon.stop("SIGKILL");
  }
}

/** SQL that makes each insert into the table take a while, so that a kill falls in the middle of the work. */
export const slowly = (table) => `
  create function nap() returns trigger language plpgsql as 'begin perform pg_sleep(0.1); return null; end';
  create trigger nap after insert on ${table} execute function nap();`;
