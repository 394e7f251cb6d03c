// Splits CSV text into records. csv-parse cannot find its way back after a bad quote, so it is given a run of lines
// at a time, and started anew on the line after one.
import { CsvError, type Options, parse } from "csv-parse/sync";
import { LINE_END, mostHeld, wholeLines } from "./lines.ts";
import { rowTooLarge, Unreadable } from "./row.ts";

export interface Dialect {
  delimiter: string;
  /** Whether spaces after a delimiter belong to it. */
  spaced: boolean;
}

export interface CsvRecord {
  /** As a spreadsheet numbers its rows. */
  number: number;
  size: number;
  /** With a problem, the one cell is the row's text. */
  cells: string[];
  problem?: string;
}

export const isFilled = (cell: string) => cell.trim() !== "";

class Splitter {
  private readonly options: Options;
  private records: CsvRecord[] = [];
  private count = 0;
  /** Starts with a row whose quote is still open. */
  private held = Buffer.alloc(0);
  private unread: Buffer[] = [];
  private unreadBytes = 0;

  constructor(
    { delimiter, spaced }: Dialect,
    private readonly maxSize: number,
  ) {
    this.options = { delimiter, ltrim: spaced, record_delimiter: ["\r\n", "\n", "\r"], relax_column_count: true };
  }

  write(lines: string): void {
    const bytes = Buffer.from(lines);
    this.unread.push(bytes);
    this.unreadBytes += bytes.length;
    // What is held is parsed again each time, so a long row waits until it has doubled.
    if (this.unreadBytes >= this.held.length) this.split(false);
  }

  skip(start: string, quotes: number): void {
    this.split(false);
    if (this.held.length > 0 || quotes % 2 === 1) throw this.lostTrack();
    this.add([start], start.length, rowTooLarge(this.maxSize));
  }

  split(isEnd: boolean): void {
    let rest = Buffer.concat([this.held, ...this.unread]);
    [this.unread, this.unreadBytes] = [[], 0];
    while (rest.length > 0) {
      const { read, fault } = this.parseUntilFault(rest);
      rest = rest.subarray(read);
      if (fault === "CSV_QUOTE_NOT_CLOSED" && !isEnd) break;
      if (fault) rest = rest.subarray(this.addFaultyLine(rest, fault));
    }
    this.held = rest;
    if (rest.length > mostHeld(this.maxSize)) throw this.lostTrack();
  }

  take(): CsvRecord[] {
    return this.records.splice(0);
  }

  private parseUntilFault(bytes: Buffer): { read: number; fault?: string } {
    let read = 0;
    const on_record = (cells: string[], info: { bytes: number }) => {
      const size = info.bytes - read;
      if (size <= this.maxSize) this.add(cells, size);
      else this.add([bytes.toString("utf8", read, info.bytes)], size, rowTooLarge(this.maxSize));
      read = info.bytes;
      return null;
    };
    try {
      parse(bytes, { ...this.options, on_record });
      return { read: bytes.length };
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      return { read, fault: error.code };
    }
  }

  /** Returns the line's length. */
  private addFaultyLine(bytes: Buffer, fault: string): number {
    const found = bytes.findIndex((byte) => byte === 0x0a || byte === 0x0d);
    const end = found < 0 ? bytes.length : found;
    const line = bytes.toString("utf8", 0, end);
    const cells = fault === "INVALID_OPENING_QUOTE" ? this.withLiteralQuotes(line) : undefined;
    if (end > this.maxSize) this.add([line], end, rowTooLarge(this.maxSize));
    else if (cells) this.add(cells, end);
    else this.add([line], end, "a quoted value is not closed, or has a quote inside it that is not doubled");
    return end + (LINE_END.exec(bytes.toString("latin1", end, end + 2))?.[0].length ?? 0);
  }

  /** A quote inside an unquoted value, as in `5" disk`, can only mean itself. */
  private withLiteralQuotes(line: string): string[] | undefined {
    try {
      return parse(line, { ...this.options, relax_quotes: true })[0];
    } catch {
      return undefined;
    }
  }

  private add(cells: string[], size: number, problem?: string): void {
    const number = ++this.count;
    if (cells.some(isFilled)) this.records.push({ number, size, cells, problem });
  }

  private lostTrack(): Unreadable {
    return new Unreadable(
      `row ${this.count + 1} opens a quote that is not closed within max_size (${this.maxSize} bytes)`,
    );
  }
}

/** Empty rows are counted, but left out. */
export async function* csvRecords(
  text: AsyncIterable<string>,
  dialect: Dialect,
  maxSize: number,
): AsyncGenerator<CsvRecord[]> {
  const splitter = new Splitter(dialect, maxSize);
  try {
    for await (const run of wholeLines(text, maxSize)) {
      if (typeof run === "string") splitter.write(run);
      else splitter.skip(run.start, run.quotes);
      yield splitter.take();
    }
    splitter.split(true);
  } catch (error) {
    yield splitter.take();
    throw error;
  }
  yield splitter.take();
}
