// Finds a file's delimiter. csv-parse's `delimiter_auto` may pick a letter, and throws on text that is not ASCII.
import type { CsvRecord } from "./csv-records.ts";
import { Unreadable } from "./row.ts";

const CANDIDATES = [",", ";", "\t", "|"];

/** Excel's `sep=;` on the first line. */
export const statedDelimiter = (start: string) => /^"?sep=([^\r\n"])"?[,;\t]*(?:[\r\n]|$)/i.exec(start)?.[1];

/** The rows that a delimiter splits, less those that it fails to split below the first. Titles count for nothing. */
function score(sample: CsvRecord[]): number {
  const splits = sample.map(({ cells }) => cells.length > 1);
  const table = splits.includes(true) ? splits.slice(splits.indexOf(true)) : [];
  return table.reduce((sum, isSplit) => sum + (isSplit ? 1 : -1), 0);
}

/** `usual` is what the file's extension stands for. */
export async function findDelimiter(
  sampleWith: (delimiter: string) => Promise<CsvRecord[]>,
  usual: string,
): Promise<string> {
  const scores: number[] = [];
  for (const delimiter of CANDIDATES) scores.push(score(await sampleWith(delimiter)));
  const best = CANDIDATES.filter((_, index) => scores[index] === Math.max(1, ...scores));
  // Programs put any delimiter into a .csv file, but only tabs into a .tsv file.
  if (usual === "\t" && best.includes(usual)) return usual;
  if (best.length <= 1) return best[0] ?? usual;
  const shown = best.map((delimiter) => JSON.stringify(delimiter)).join(" or ");
  throw new Unreadable(`the delimiter could be ${shown}; set csv.delimiter`);
}
