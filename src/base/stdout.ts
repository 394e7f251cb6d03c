import { isatty } from "node:tty";
import { printable } from "./text.ts";

let guarded = false;

/** Resolves once the operating system has the data. A closed pipe rejects with the code `EPIPE`. */
export function writeOut(data: string | Buffer): Promise<void> {
  if (!guarded) process.stdout.on("error", () => {});
  guarded = true;
  return new Promise((resolve, reject) => process.stdout.write(data, (error) => (error ? reject(error) : resolve())));
}

/** JSON leaves some characters as they are that a terminal would obey. */
export function writeJsonLines(lines: string | Buffer): Promise<void> {
  return writeOut(isatty(1) ? lines.toString().replace(/[^\n]+/g, printable) : lines);
}
