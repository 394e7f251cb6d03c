import { extname } from "node:path";
import { readCsv } from "./csv.ts";
import { readFeedFile, readJsonFile } from "./documents.ts";
import { readJsonLines } from "./json-lines.ts";
import { type Input, type Reader, type Row, Unreadable } from "./row.ts";

const READERS: Record<string, Reader> = {
  ".csv": (input) => readCsv(input, ","),
  ".tsv": (input) => readCsv(input, "\t"),
  ".jsonl": readJsonLines,
  ".ndjson": readJsonLines,
  ".json": readJsonFile,
  ".xml": readFeedFile,
  ".atom": readFeedFile,
  ".rss": readFeedFile,
  ".rdf": readFeedFile,
};

export async function* readRows(name: string, input: Input): AsyncGenerator<Row[]> {
  const extension = extname(name).toLowerCase();
  // Excel saves "Unicode Text" as .txt, but so is a note that is no table at all.
  const reader = READERS[extension === ".txt" && input.settings.csv.delimiter ? ".csv" : extension];
  if (!reader) {
    const known = `${Object.keys(READERS).join(", ")}, and .txt if csv.delimiter is set`;
    throw new Unreadable(`the name tells no format; those that are read are ${known}`);
  }
  if (input.size > 0) yield* reader(input);
}
