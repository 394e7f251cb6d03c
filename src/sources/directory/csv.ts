// CSV and TSV files as rows of named strings.
import { clip, plural } from "../../base/text.ts";
import { findDelimiter, statedDelimiter } from "./csv-delimiter.ts";
import { type Column, columnsOf, findHeader, numberedColumn, usualRows } from "./csv-header.ts";
import { type CsvRecord, csvRecords, type Dialect } from "./csv-records.ts";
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

async function startOf(text: AsyncIterable<string>): Promise<string> {
  for await (const start of text) return start;
  return "";
}

/** Spaces belong to a value, unless the table's top row has one after each delimiter. */
function isSpaced(sample: CsvRecord[]): boolean {
  const [, ...later] = usualRows(sample.filter(({ cells }) => cells.length > 1))[0]?.cells ?? [];
  return later.length > 0 && later.every((cell) => cell.startsWith(" "));
}

function headerIn(sample: CsvRecord[], setting: true | number): CsvRecord | undefined {
  const header = setting === true ? findHeader(sample) : sample[0];
  if (setting !== true && header?.number !== setting)
    throw new Unreadable(`row ${setting}, which csv.header names, is empty`);
  if (header?.problem) throw new Unreadable(`row ${header.number}: ${header.problem}`);
  return header;
}

/** Works out the table's shape from its first rows. */
async function survey(input: Input, text: () => AsyncIterable<string>, usualDelimiter: string): Promise<Table> {
  const { csv, max_size: maxSize } = input.settings;
  const start = await startOf(text());
  if (/^[^\r\n]*\0/.test(start))
    throw new Unreadable('the file is not text, or is UTF-16 with no BOM, which needs csv.encoding = "utf-16le"');
  const stated = statedDelimiter(start);
  const fromRow = typeof csv.header === "number" ? csv.header : stated ? 2 : 1;
  const sampleWith = (delimiter: string, spaced = true) =>
    sampleOf(csvRecords(text(), { delimiter, spaced }, maxSize), fromRow);
  const delimiter = csv.delimiter ?? stated ?? (await findDelimiter(sampleWith, usualDelimiter));

  const literal = await sampleWith(delimiter, false);
  const spaced = isSpaced(literal);
  const sample = spaced ? await sampleWith(delimiter) : literal;
  const dialect = { delimiter, spaced };
  const tableOf = (names: string[], headerRow: number): Table => {
    const rows = sample.filter(({ number, problem }) => number > headerRow && !problem);
    const trailingDelimiter = rows.every(({ cells }) => cells.length === names.length + 1 && cells.at(-1) === "");
    return { dialect, columns: columnsOf(names), headerRow, trailingDelimiter };
  };

  if (Array.isArray(csv.header)) return tableOf(csv.header, fromRow - 1);
  if (csv.header === false)
    return tableOf(usualRows(sample)[0]?.cells.map((_, index) => numberedColumn(index)) ?? [], fromRow - 1);
  const header = headerIn(sample, csv.header);
  if (header !== sample[0])
    input.note(`the header is row ${header?.number}, below "${clip(sample[0]?.cells[0] ?? "", 80)}"`);
  return tableOf(header?.cells ?? [], header?.number ?? fromRow - 1);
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
  const rowOf = rowMaker(table);
  for await (const records of csvRecords(text(), table.dialect, maxSize))
    yield records.filter(({ number }) => number > table.headerRow).map(rowOf);
}
