import * as fs from "node:fs";
import { open } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { explain } from "../base/errors.ts";
import { checkWritable, syncFolder } from "../base/files.ts";
import { text } from "../base/keys.ts";
import { asLines } from "./lines.ts";
import { defineSink, delivered, held } from "./sink.ts";

const keys = { path: text.describe("The file to append to. It and its folder are created if they are missing.") };

const NEWLINE = 10;
/** No event is as long. */
const LONGEST_LINE = 1_000_000;

/** The start of an event, or the zeros that a power cut can leave. */
function isTorn(line: string): boolean {
  try {
    JSON.parse(line);
    return false;
  } catch {
    return /^[{"\0]/.test(line);
  }
}

/** A torn event was never confirmed, so it is cut off and comes again. Any other unfinished line is ended. */
function mendLastLine(fd: number): void {
  const { size } = fs.fstatSync(fd);
  const readTail = (length: number) => {
    const tail = Buffer.alloc(Math.min(length, size));
    return tail.subarray(0, fs.readSync(fd, tail, 0, tail.length, size - tail.length));
  };
  if ((readTail(1)[0] ?? NEWLINE) === NEWLINE) return;
  const tail = readTail(LONGEST_LINE);
  const line = tail.subarray(tail.lastIndexOf(NEWLINE) + 1);
  if (line.length < LONGEST_LINE && isTorn(line.toString())) fs.ftruncateSync(fd, size - line.length);
  else fs.writeFileSync(fd, "\n");
}

/** All or nothing, and in one turn, so that two sinks on one file cannot meet. Returns whether it was empty. */
function appendWhole(fd: number, lines: Buffer): boolean {
  mendLastLine(fd);
  const { size } = fs.fstatSync(fd);
  try {
    fs.writeFileSync(fd, lines);
  } catch (error) {
    if (fs.fstatSync(fd).size > size) fs.ftruncateSync(fd, size);
    throw error;
  }
  return size === 0;
}

/** Opens the file anew each time, which follows it through any kind of rotation. */
async function append(path: string, lines: Buffer): Promise<void> {
  fs.mkdirSync(dirname(path), { recursive: true });
  await using file = await open(path, "a+", 0o640);
  if (!fs.fstatSync(file.fd).isFile()) throw new Error(`${path} is not a regular file`);
  const wasEmpty = appendWhole(file.fd, lines);
  await file.datasync();
  if (wasEmpty) await syncFolder(dirname(path));
  if (fs.fstatSync(file.fd).nlink === 0) throw new Error(`${path} was deleted during the write`);
}

/** Creates nothing. */
function checkFile(path: string): void {
  if (fs.statSync(path, { throwIfNoEntry: false })?.isFile() === false)
    throw new Error(`${path} is not a regular file`);
  checkWritable(path);
}

export const fileSink = defineSink(keys, {
  type: "file",
  backfill: true,
  destination: ({ path }, folder) => resolve(folder, path),
  open(settings, { folder }) {
    const path = resolve(folder, settings.path);
    return {
      limits: { events: 5000, bytes: 2_000_000 },
      concurrency: 1,
      send: (events) =>
        append(path, asLines(events)).then(
          () => ({ verdicts: delivered(events.length) }),
          (error) => held("retry", `cannot write ${path}: ${explain(error)}`),
        ),
      check: async () => checkFile(path),
    };
  },
});
