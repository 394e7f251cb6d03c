// CSV and TSV files as rows of named strings.
import { clip, plural } from "../../base/text.ts";
import { findDelimiter, statedDelimiter } from "./csv-delimiter.ts";
import { type Column, columnsOf, findHeader, numberedColumn } from "./csv-header.ts";
import { type CsvRecord, csvRecords, type Dialect, isFilled } from "./csv-records.ts";
import { badRow, type Input, type Row, Unreadable } from "./row.ts";
import { openText } from "./text.ts";

const SAMPLE = { rows: 100, bytes: 1_000_000 };

interface Table {
  dialect: Dialect;
  columns: Column[];
  /** The number of the header's row, or 0. */
  headerRow: number;
  /** Every row of the sample ends with one delimiter more than the header. */
  trailingDelimiter: boolean;
}

async function sampleOf(records: AsyncIterable<CsvRecord[]>, fromRow: number): Promise<CsvRecord[]> {
  const sample: CsvRecord[] = [];
  let bytes = 0;
  try {
    for await (const batch of records) {
      for (const record of batch.filter(({ number }) => number >= fromRow)) {
        bytes += record.size;
        if (sample.push(record) >= SAMPLE.rows || bytes >= SAMPLE.bytes) return sample;
      }
    }
  } catch (error) {
    // Reading meets the same fault again, after the rows above it.
    if (!(error instanceof Unreadable) || sample.length === 0) throw error;
  }
  return sample;
}

/** Undefined if the file has no row. */
async function survey(input: Input, text: () => AsyncIterable<string>, usual: string): Promise<Table | undefined> {
  const { csv, max_size: maxSize } = input.settings;
  let stated: string | undefined;
  for await (const start of text()) {
    stated = statedDelimiter(start);
    if (/^[^\r\n]*\0/.test(start))
      throw new Unreadable('the file is not text, or is UTF-16 with no BOM, which needs csv.encoding = "utf-16le"');
    break;
  }
  const fromRow = typeof csv.header === "number" ? csv.header : stated ? 2 : 1;
  const sampleWith = (delimiter: string, spaced: boolean) =>
    sampleOf(csvRecords(text(), { delimiter, spaced }, maxSize), fromRow);
  const delimiter = csv.delimiter ?? stated ?? (await findDelimiter((one) => sampleWith(one, true), usual));
  const sample = await sampleWith(delimiter, false);
  const header = csv.header === true ? findHeader(sample) : sample[0];
  if (typeof csv.header === "number" && header?.number !== csv.header)
    throw new Unreadable(`row ${csv.header}, which csv.header names, is empty`);
  if (!header) return undefined;

  const hasHeader = csv.header !== false && !Array.isArray(csv.header);
  if (header.problem && !Array.isArray(csv.header)) throw new Unreadable(`row ${header.number}: ${header.problem}`);
  if (header !== sample[0])
    input.note(`the header is row ${header.number}, below ${JSON.stringify(clip(sample[0]?.cells[0] ?? "", 80))}`);
  const names = Array.isArray(csv.header)
    ? csv.header
    : hasHeader
      ? header.cells
      : header.cells.map((_, index) => numberedColumn(index));
  const headerRow = hasHeader ? header.number : fromRow - 1;
  const rows = sample.filter(({ number, problem }) => number > headerRow && !problem);
  const spaced = hasHeader && names.length > 1 && names.slice(1).every((name) => name.startsWith(" "));
  return {
    dialect: { delimiter, spaced },
    // A quoted name after a space is read right only once the dialect is known.
    columns: columnsOf(
      spaced ? ((await sampleWith(delimiter, true)).find(({ number }) => number === headerRow)?.cells ?? names) : names,
    ),
    headerRow,
    trailingDelimiter: rows.every(({ cells }) => cells.length === names.length + 1 && !isFilled(cells.at(-1) ?? "")),
  };
}

function rowMaker({ columns, dialect, trailingDelimiter }: Table): (record: CsvRecord) => Row {
  const fewest = columns.findLastIndex(({ unnamed }) => !unnamed) + 1;
  const namesSize = columns.reduce((sum, { name }) => sum + name.length, 0);
  const problemOf = (cells: string[]) => {
    const count =
      trailingDelimiter && cells.length > columns.length && cells.at(-1) === "" ? cells.length - 1 : cells.length;
    if (count < fewest || count > columns.length)
      return `the row has ${plural(cells.length, "value")}, and the table ${plural(columns.length, "column")}`;
    const isHeader = fewest > 1 && columns.every(({ name, unnamed }, index) => unnamed || name === cells[index]);
    return isHeader ? "the row repeats the header" : undefined;
  };
  return ({ number, size, cells, problem = problemOf(cells) }) => {
    if (problem) return badRow(number, cells.join(dialect.delimiter), problem);
    const values: [string, string][] = [];
    for (const [index, { name, unnamed }] of columns.entries()) {
      const value = cells[index] ?? "";
      if (value || !unnamed) values.push([name, value]);
    }
    // Unlike assignment, this makes `__proto__` a key like any other.
    return { number, size: size + namesSize, entry: { data: Object.fromEntries(values) } };
  };
}

/** `usualDelimiter` is what the file's extension stands for. */
export async function* readCsv(input: Input, usualDelimiter: string): AsyncGenerator<Row[]> {
  const { csv, max_size: maxSize } = input.settings;
  const text = await openText(input, 'set csv.encoding, for example to "windows-1252"', csv.encoding);
  const table = await survey(input, text, usualDelimiter);
  if (!table) return;
  const rowOf = rowMaker(table);
  for await (const records of csvRecords(text(), table.dialect, maxSize))
    yield records.filter(({ number }) => number > table.headerRow).map(rowOf);
}
