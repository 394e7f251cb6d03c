// Moves a file that is finished with, durably and over no other.
import { lstatSync, mkdirSync, renameSync, rmSync, unlinkSync } from "node:fs";
import { copyFile, open } from "node:fs/promises";
import { dirname, join, parse } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { syncFolder } from "../../base/files.ts";
import { fingerprint } from "../../base/hash.ts";
import { clip } from "../../base/text.ts";
import { Changed, stampAt } from "./snapshot.ts";

/** File systems allow 255 bytes. */
const LONGEST_STEM_BYTES = 200;

/** The file's own name, or else one with the time in it: `a.20260601T120000Z.csv`. */
function freePath(path: string, folder: string, now: number): string {
  const { base, name, ext } = parse(path);
  const stem = Buffer.byteLength(base) > LONGEST_STEM_BYTES ? clip(name, 40) : name;
  const time = new Date(now).toISOString().replace(/[-:]|\.\d+/g, "");
  let target = join(folder, base);
  for (let attempt = 1; lstatSync(target, { throwIfNoEntry: false }); attempt++)
    target = join(folder, `${stem}.${time}${attempt > 1 ? `-${attempt}` : ""}${clip(ext, 20)}`);
  return target;
}

/** Throws `Changed`, and leaves the file, if it no longer has this stamp. Returns where it went. */
export async function moveInto(folder: string, path: string, stamp: string, now: number): Promise<string> {
  // The calls from this check to the rename are synchronous, so that no other feed comes between them.
  const renameFrom = (source: string) => {
    if (stampAt(path) !== stamp) throw new Changed();
    const target = freePath(path, folder, now);
    renameSync(source, target);
    return target;
  };
  const created = mkdirSync(folder, { recursive: true });
  if (created) await syncFolder(dirname(created));
  let target: string;
  try {
    target = renameFrom(path);
    await syncFolder(folder);
  } catch (error) {
    if (codeOf(error) !== "EXDEV") throw error;
    // The same name each time, so that a crash leaves nothing behind for good.
    const copy = join(folder, `.feedpipe-${fingerprint(path)}`);
    try {
      await copyDurably(path, copy);
      target = renameFrom(copy);
    } finally {
      rmSync(copy, { force: true });
    }
    await syncFolder(folder);
    try {
      if (stampAt(path) !== stamp) throw new Changed();
      unlinkSync(path);
    } catch (error) {
      // Or each poll would add another copy.
      if (stampAt(path) === stamp) unlinkSync(target);
      throw error;
    }
  }
  await syncFolder(dirname(path));
  return target;
}

async function copyDurably(from: string, to: string): Promise<void> {
  rmSync(to, { force: true });
  await copyFile(from, to);
  await using copy = await open(to, "r");
  await copy.sync();
}
