import { onTestFinished } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

let pending = [];

/** Runs when the current test ends, last registered first. */
export function afterTest(action) {
  if (pending.length === 0) {
    onTestFinished(async () => {
      const actions = pending.toReversed();
      pending = [];
      for (const next of actions) await next();
    });
  }
  pending.push(action);
}

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), "feedpipe-test-"));
  afterTest(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Waits for something that real sockets or processes bring about. */
export async function eventually(what, holds, seconds = 20) {
  const deadline = performance.now() + seconds * 1000;
  while (!(await holds())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await Bun.sleep(5);
  }
}
