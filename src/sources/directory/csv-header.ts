// Finds the header among a file's first rows, and names the columns.
import { type CsvRecord, isFilled } from "./csv-records.ts";
import { Unreadable } from "./row.ts";

const filledIn = ({ cells }: CsvRecord) => cells.filter(isFilled).length;
const isNumber = (cell = "") => /^[\s+-]*\d[\d\s.,:/-]*$/.test(cell);
const hasNumber = ({ cells }: CsvRecord) => cells.some(isNumber);
const isTitle = (row: CsvRecord) =>
  row.cells[0]?.startsWith("#") || (filledIn(row) === 1 && isFilled(row.cells[0] ?? ""));

/** The rows of the most common length. */
export function usualRows(rows: CsvRecord[]): CsvRecord[] {
  const readable = rows.filter(({ problem }) => !problem);
  return [...Map.groupBy(readable, ({ cells }) => cells.length).values()].sort((a, b) => b.length - a.length)[0] ?? [];
}

/** How many columns the table uses. */
function widthOf(table: CsvRecord[]): number {
  const usual = usualRows(table);
  return usual[0]?.cells.filter((_, column) => usual.some(({ cells }) => isFilled(cells[column] ?? ""))).length ?? 0;
}

/** The first row, unless it is plainly a title. Throws where either could be. */
export function findHeader(sample: CsvRecord[]): CsvRecord | undefined {
  const [first] = sample;
  const tableStart = sample.findIndex((row) => filledIn(row) > 1);
  const width = tableStart < 0 ? 1 : widthOf(sample.slice(tableStart));
  const index = sample.findIndex((row) => row.cells.length >= width && filledIn(row) > width / 2);
  const [candidate, above, below] = [sample[index], sample.slice(0, index), sample.slice(index + 1)];
  if (!first || !candidate || index === 0) return first;

  const standsApart = candidate.number > (above.at(-1)?.number ?? 0) + 1;
  const namesNumbers = !hasNumber(candidate) && below.some(hasNumber);
  // It may be the header, so it is not passed over.
  const unreadable = above.find(({ problem }) => problem);
  if (unreadable) return unreadable;
  if (above.every(isTitle)) {
    // A header may have years for names, but a row that starts with a number is more likely data.
    const headsTable = width > 2 && below.length > 0 && !isNumber(candidate.cells[0]);
    if (standsApart || namesNumbers || headsTable) return candidate;
  } else if (hasNumber(candidate)) {
    if (!standsApart && !isTitle(first)) return first;
  } else if (standsApart) return candidate;
  throw undecided(first, candidate);
}

const undecided = (first: CsvRecord, other: CsvRecord) =>
  new Unreadable(`the header could be row ${first.number} or row ${other.number}; set csv.header to its number`);

export interface Column {
  name: string;
  /** The header has no name for it, so it is left out wherever it is empty. */
  unnamed: boolean;
}

export const numberedColumn = (index: number) => `column_${index + 1}`;

/** A repeated name becomes `name_2`, and a missing one `column_3`, unless the header has those too. */
export function columnsOf(header: string[]): Column[] {
  const written = header.map((cell) => cell.trim());
  const taken = new Set(written);
  const lastSuffix = new Map<string, number>();
  return written.map((cell, index) => {
    const stem = cell || numberedColumn(index);
    let suffix = lastSuffix.get(stem) ?? 1;
    let name = stem;
    if (!cell || lastSuffix.has(stem)) while (taken.has(name)) name = `${stem}_${++suffix}`;
    if (cell) lastSuffix.set(stem, suffix);
    taken.add(name);
    return { name, unnamed: !cell };
  });
}
