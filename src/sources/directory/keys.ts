import * as z from "zod";
import { count, durationOrZero, table, text } from "../../base/keys.ts";
import type { FeedSettings } from "../source.ts";

function isEncoding(label: string): boolean {
  try {
    return Boolean(new TextDecoder(label as Bun.Encoding));
  } catch {
    return false;
  }
}

const columnNames = z
  .array(text)
  .min(1)
  .refine((names) => new Set(names).size === names.length, "names a column twice");

const csv = table({
  delimiter: z
    .string()
    .regex(/^[^"\r\n]$/u, 'expected one character, such as ";" or "\\t"')
    .optional()
    .describe("Unset, it is found in each file."),
  header: z
    .union([z.boolean(), count, columnNames], { error: "expected true, false, a row number or a list of names" })
    .default(true)
    .describe("`true` to find it, its row's number, or for files with none, `false` or a list of names."),
  encoding: text
    .refine(isEncoding, 'expected an encoding such as "utf-8", "windows-1252" or "shift_jis"')
    .optional()
    .describe("Of files that have no BOM. Unset, UTF-8."),
});

export const directoryKeys = {
  url: text.describe("The folder to take files from."),
  pattern: text
    .regex(/^[^/]*$/, "matches names only; a subfolder needs its own [[feed]]")
    .default("*")
    .describe("A glob for file names, in any letter case. Dotfiles and subfolders never match."),
  settle: durationOrZero.prefault("5s").describe("How long a file's size and time must stand still before it is read."),
  done: text.optional().describe("Where a file goes once its rows are committed. Unset, `.done` inside the folder."),
  failed: text.optional().describe("Where an unreadable file goes. Unset, `.failed` inside the folder."),
  csv: csv
    .prefault({})
    .describe("For CSV and TSV files: `delimiter`, `header`, `encoding`. See [Folders](folders.md)."),
};

export type DirectorySettings = FeedSettings & z.output<z.ZodObject<typeof directoryKeys>>;
