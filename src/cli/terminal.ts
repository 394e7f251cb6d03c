import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { codeOf } from "../base/errors.ts";

export const isTerminal = (fd: 1 | 2): boolean => isatty(fd) && process.env.TERM !== "dumb";

/** Of standard output. Zero if that is no terminal, or one of unknown size. */
export const screenWidth = (): number => (isatty(1) && process.stdout.columns) || 0;

const COLOURS = { red: 31, green: 32, bold: 1 };

/** For standard output. */
export function paint(colour: keyof typeof COLOURS, text: string): string {
  return isTerminal(1) && !process.env.NO_COLOR ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;
}

const CLEAR_LINE = "\r\x1b[K";
let progress = "";

/** A log that cannot be written, as on a full disk or a closed pipe, must not stop the work. */
function writeRaw(text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0, tries = 0; written < bytes.length && tries < 100; ) {
    try {
      written += writeSync(2, bytes, written);
    } catch (error) {
      if (codeOf(error) !== "EAGAIN") return;
      tries++;
      Bun.sleepSync(1);
    }
  }
}

export function writeError(line: string): void {
  writeRaw(progress ? `${CLEAR_LINE}${line}\n${progress}` : `${line}\n`);
}

/** Keeps one line below the log up to date. An empty text removes it. */
export function showProgress(text: string): void {
  progress = text.slice(0, (process.stderr.columns || 80) - 1);
  writeRaw(CLEAR_LINE + progress);
}
