import { type FileHandle, mkdir, open, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { codeOf, explain } from "../base/errors.ts";
import { checkWritable, syncFolder } from "../base/files.ts";
import { text } from "../base/keys.ts";
import { asLines } from "./lines.ts";
import { defineSink, delivered, held } from "./sink.ts";

const keys = { path: text.describe("The file to append to. It and its folder are created if they are missing.") };

const NEWLINE = 10;
const BATCH_BYTES = 2_000_000;
/** A power cut can leave zeros in place of a whole batch. */
const LONGEST_TEAR = 2 * BATCH_BYTES;

/** The start of an event, or such zeros. */
function isTorn(line: string): boolean {
  try {
    JSON.parse(line);
    return false;
  } catch {
    return /^[{"\0]/.test(line);
  }
}

/**
 * A torn event was never confirmed, so it is cut off and comes again. Any other unfinished line is ended.
 * Returns the file's size.
 */
async function mendLastLine(file: FileHandle): Promise<number> {
  const { size } = await file.stat();
  const readTail = async (length: number) => {
    const tail = Buffer.alloc(Math.min(length, size));
    return tail.subarray(0, (await file.read(tail, 0, tail.length, size - tail.length)).bytesRead);
  };
  if (((await readTail(1))[0] ?? NEWLINE) === NEWLINE) return size;
  const tail = await readTail(LONGEST_TEAR);
  const line = tail.subarray(tail.lastIndexOf(NEWLINE) + 1);
  if (line.length < LONGEST_TEAR && isTorn(line.toString())) await file.truncate(size - line.length);
  else await file.appendFile("\n");
  return (await file.stat()).size;
}

/** All or nothing, since a batch that fails comes again whole. */
async function appendWhole(file: FileHandle, path: string, lines: Buffer): Promise<void> {
  const size = await mendLastLine(file);
  try {
    await file.appendFile(lines);
    await file.datasync();
    if (size === 0) await syncFolder(dirname(path));
  } catch (error) {
    if ((await file.stat()).size > size) await file.truncate(size);
    throw error;
  }
}

const lastWrites = new Map<string, Promise<void>>();

/** Two sinks may share a file, and one would take the other's write in progress for a torn line. */
function inTurn(inode: string, write: () => Promise<void>): Promise<void> {
  const done = (lastWrites.get(inode) ?? Promise.resolve()).then(write, write).finally(() => {
    if (lastWrites.get(inode) === done) lastWrites.delete(inode);
  });
  lastWrites.set(inode, done);
  return done;
}

const notRegular = (path: string) => new Error(`${path} is not a regular file`);

/**
 * Opens the file anew each time, which follows it through any kind of rotation.
 * No call blocks the thread, so a slow disk holds up no other sink.
 */
async function append(path: string, lines: Buffer): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await using file = await open(path, "a+", 0o640);
  const opened = await file.stat();
  if (!opened.isFile()) throw notRegular(path);
  await inTurn(`${opened.dev}/${opened.ino}`, () => appendWhole(file, path, lines));
  if ((await file.stat()).nlink === 0) throw new Error(`${path} was deleted during the write`);
}

/** Creates nothing. */
async function checkFile(path: string): Promise<void> {
  const found = await stat(path).catch((error) => {
    if (codeOf(error) !== "ENOENT") throw error;
  });
  if (found && !found.isFile()) throw notRegular(path);
  checkWritable(path);
}

export const fileSink = defineSink(keys, {
  type: "file",
  backfill: true,
  destination: ({ path }, folder) => resolve(folder, path),
  open(settings, { folder }) {
    const path = resolve(folder, settings.path);
    return {
      limits: { events: 5000, bytes: BATCH_BYTES },
      concurrency: 1,
      send: (events) =>
        append(path, asLines(events)).then(
          () => ({ verdicts: delivered(events.length) }),
          (error) => held("retry", `cannot write ${path}: ${explain(error)}`),
        ),
      check: () => checkFile(path),
    };
  },
});
