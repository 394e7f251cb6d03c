// What the readers of all formats have in common.
import { clip } from "../../base/text.ts";
import type { Entry } from "../entry.ts";
import type { DirectorySettings } from "./keys.ts";

export interface Row {
  /** From 1, and rising through the file. Resuming goes by it, so rows that are left out count too. */
  number: number;
  /** Roughly what it adds to a page, in bytes. */
  size: number;
  entry: Entry;
  feedTitle?: string | undefined;
}

export interface Input {
  size: number;
  /** Each call starts from the first byte. */
  bytes(): AsyncIterable<Buffer>;
  settings: Pick<DirectorySettings, "csv" | "max_size">;
  /** Tells the user of something that the reader decided. */
  note(message: string): void;
}

/** Yields a few rows at a time. */
export type Reader = (input: Input) => AsyncIterable<Row[]>;

/** The file is at fault, so trying again is of no use. */
export class Unreadable extends Error {}

/** How much of a bad row is kept in the rejected list. The file has the rest. */
export const KEPT_OF_BAD_ROW = 10_000;

export function badRow(number: number, text: string, problem: string): Row {
  const data = clip(text, KEPT_OF_BAD_ROW);
  return { number, size: data.length, entry: { data, problem } };
}

export const rowTooLarge = (maxSize: number) => `the row is larger than max_size (${maxSize} bytes)`;
