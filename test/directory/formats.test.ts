import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { csvRecords } from "../../src/sources/directory/csv-records.ts";
import { csvOf, numbers, read, rowsOf } from "./harness.ts";

const CLEAN = 'id,name,city\n1,Zoë,"Köln, DE"\n2,"Al ""Bo""","two\nlines"\n';
const DATA = [
  { id: "1", name: "Zoë", city: "Köln, DE" },
  { id: "2", name: 'Al "Bo"', city: "two\nlines" },
];
const withDelimiter = (delimiter) => CLEAN.replace(/,(?! )/g, delimiter);
const withLineEnds = (end) => CLEAN.replace(/\n(?!lines)/g, end);
const utf16 = (text) => Buffer.from(text, "utf16le");
const sample = (name) => readFileSync(join(import.meta.dir, "../samples", name), "utf8");

describe("CSV", () => {
  test.each(
    [
      ["a clean file", CLEAN],
      ["a BOM", `\ufeff${CLEAN}`],
      ["UTF-16LE with tabs", utf16(`\ufeff${withDelimiter("\t")}`)],
      ["UTF-16BE", utf16(`\ufeff${CLEAN}`).swap16()],
      ["a BOM against csv.encoding", `\ufeff${CLEAN}`, 'csv.encoding = "windows-1252"'],
      ["csv.encoding", Buffer.from(CLEAN, "latin1"), 'csv.encoding = "windows-1252"'],
      ["semicolons", withDelimiter(";")],
      ["bars", withDelimiter("|")],
      ["csv.delimiter", withDelimiter("¦"), 'csv.delimiter = "¦"'],
      ["sep=", `\ufeffsep=^\r\n${withDelimiter("^")}`],
      ["a space after each delimiter", withDelimiter(", ")],
      ["CRLF", withLineEnds("\r\n")],
      ["CR", withLineEnds("\r")],
      ["mixed line ends", CLEAN.replace("\n", "\r\n")],
      ["no last line end", CLEAN.trimEnd()],
      ["empty rows", `\n${withLineEnds("\n,,\n \n")}`],
      ["empty columns at the right", withLineEnds(",,,,\n")],
      ["a delimiter after each row but the header", withLineEnds(",\n").replace(",\n", "\n")],
      ["spaces around names", CLEAN.replace("id,name,", " id,name ,")],
      ["a title", `Orders\n${CLEAN}`],
      ["a padded title", `Orders,,\n,,\n${CLEAN}`],
      ["a title with a comma above semicolons", `Orders, March\n${withDelimiter(";")}`],
      ["details above an empty row", `Account,4711\nExported,today\n\n${CLEAN}`],
      ["comments above", `# by hand, in March\n# twice\n${CLEAN}`],
      ["csv.header as a number", `a,b,c\n\n${CLEAN}`, "csv.header = 3"],
      ["csv.header as names", CLEAN.replace(/.*\n/, ""), 'csv.header = ["id", "name", "city"]'],
    ].map(([what, content, keys]) => ({ what, content, keys })),
  )("$what", async ({ content, keys }) => {
    const { data, reasons, movedTo } = await read("a.csv", content, keys);
    expect({ data, reasons, movedTo }).toEqual({ data: DATA, reasons: [], movedTo: ".done" });
  });

  test.each([
    ["decimal commas", "a;b\n1,5;2,5\n", [{ a: "1,5", b: "2,5" }]],
    ["lists in a column", "a,b\n1,x;y;z\n", [{ a: "1", b: "x;y;z" }]],
    ["one column", "a\nx\ny z\n", [{ a: "x" }, { a: "y z" }]],
    ["a title above two columns", "Sums\na,b\nx,1\n", [{ a: "x", b: "1" }]],
    ["years as names", "Sums,,\nland,2025,2026\nx,1,2\n", [{ land: "x", 2025: "1", 2026: "2" }]],
    ["values as written", "a,b,c\n007, x ,\n", [{ a: "007", b: " x ", c: "" }]],
    [
      "an inch mark",
      'a,b\n5" disk,"x,y"\n1,2\n',
      [
        { a: '5" disk', b: "x,y" },
        { a: "1", b: "2" },
      ],
    ],
    ["repeated names", "a,a,a_2,a\n1,2,3,4\n", [{ a: "1", a_3: "2", a_2: "3", a_4: "4" }]],
    ["missing names", ",a,,b\n1,2,3,4\n", [{ column_1: "1", a: "2", column_3: "3", b: "4" }]],
    ["only a header", "a,b\n", []],
    ["only empty rows", "\n,,\n", []],
  ])("%s", async (_, content, expected) => {
    const { data, reasons, movedTo } = await read("a.csv", content);
    expect({ data, reasons, movedTo }).toEqual({ data: expected, reasons: [], movedTo: ".done" });
  });

  test("without a header, columns are numbered", async () => {
    expect((await read("a.csv", "x,\n", "csv.header = false")).data).toEqual([{ column_1: "x", column_2: "" }]);
  });

  test("__proto__ is a name like any other, through a transform too", async () => {
    const { data } = await read("a.csv", "__proto__,constructor\nx,y\n", "transform = '{\"seen\": true}'");
    expect(JSON.stringify(data)).toBe('[{"__proto__":"x","constructor":"y"}]');
  });

  test("tabs win in a .tsv file, and .txt needs csv.delimiter", async () => {
    const content = "a,b\tc\n1,2\t3\n";
    expect((await read("A.TSV", content)).data).toEqual([{ "a,b": "1,2", c: "3" }]);
    expect((await read("a.txt", content, 'csv.delimiter = "\\t"')).data).toEqual([{ "a,b": "1,2", c: "3" }]);
    expect((await read("a.txt", content)).movedTo).toBe(".failed");
  });

  test("a title that is passed over is logged, and rows keep their spreadsheet numbers", async () => {
    const { events, folder } = await read("a.csv", `Orders\n\n${CLEAN}\n3,x,y`);
    expect(events.map(({ position }) => position)).toEqual([4, 5, 7].map((row) => ({ file: "a.csv", row })));
    expect(folder.logged('the header is row 3, below "Orders"')).toHaveLength(1);
  });

  test.each([
    ["too few values", "7", "has 1 value, and the table 2 columns"],
    ["too many values", "7,a,", "has 3 values"],
    ["the header again", "id,text", "repeats the header"],
    ["a quote that is never closed", '7,"open', "not closed"],
    ["a quote that is not doubled", '7,"a "b" c"', "not doubled"],
    ["more than max_size", `7,${"x".repeat(2000)}`, "max_size (1000 bytes)"],
    ["far more than max_size", `7,"${"x".repeat(1_200_000)}"`, "max_size (1000 bytes)"],
  ])("a row with %s is rejected alone", async (_, bad, reason) => {
    for (const after of ["2,b", '2,"b"']) {
      const { data, rejected, movedTo } = await read("a.csv", `id,text\n1,a\n${bad}\r\n${after}\n`, 'max_size = "1KB"');
      expect(data.map(({ id, text }) => id + text)).toEqual(["1a", "2b"]);
      expect(rejected).toMatchObject([
        { position: { file: "a.csv", row: 3 }, reason: expect.stringContaining(reason) },
      ]);
      expect(bad).toStartWith(rejected[0].data.trimEnd());
      expect(movedTo).toBe(".done");
    }
  });

  test("a quote that stays open past max_size fails the file, and says how far it came", async () => {
    const content = `${csvOf(["1"])}2,"open\n${rowsOf(numbers(150_000))}`;
    const { data, reasons, movedTo } = await read("a.csv", content, 'max_size = "1KB"');
    expect(data).toHaveLength(1);
    expect(reasons).toEqual([expect.stringMatching(/row 3 opens a quote.*rows up to 2 were read/)]);
    expect(movedTo).toBe(".failed");
  });

  test("any table survives being written, cut into chunks anywhere, and read", async () => {
    const cell = fc.string({ unit: fc.constantFrom("a", "é", "😀", ",", '"', "\n", "\r", " "), maxLength: 5 });
    const rows = fc.array(fc.tuple(fc.constant("x"), cell, cell), { maxLength: 8 });
    const quoted = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    const ends = fc.constantFrom("\n", "\r\n", "\r");
    await fc.assert(
      fc.asyncProperty(rows, ends, fc.integer({ min: 1, max: 20 }), async (table, end, length) => {
        async function* chunks() {
          const characters = [...table.map((row) => row.map(quoted).join() + end).join("")];
          while (characters.length > 0) yield characters.splice(0, length).join("");
        }
        const records = (await Array.fromAsync(csvRecords(chunks(), { delimiter: ",", spaced: false }, 1000))).flat();
        expect(records.map(({ number, cells }) => [number, cells])).toEqual(table.map((row, at) => [at + 1, row]));
      }),
      { numRuns: 500, seed: 1 },
    );
  });
});

test.each([
  [
    "a.csv",
    "line 9002 has bytes that are not valid UTF-8; set csv.encoding",
    Buffer.from(`${csvOf(numbers(9000))}1,é\n`, "latin1"),
  ],
  ["a.csv", "line 1 has bytes", Buffer.from("aé").subarray(0, 2)],
  ["a.csv", "UTF-16 with no BOM", utf16("a,b\n1,2\n")],
  ["a.csv", 'the delimiter could be "," or ";"; set csv.delimiter', "a,b;c\n1,2;3\n"],
  ["a.csv", "the header could be row 1 or row 2; set csv.header", "Who,,,Where,\na,b,c,d,e\n1,2,3,4,5\n"],
  ["a.csv", "the header could be row 1 or row 2", "name\nSmith, Jo\nDoe, Al\n"],
  ["a.csv", "the header could be row 1 or row 2", "id,,\n1,a,b\n2,c,d\n"],
  ["a.csv", "row 1: a quoted value is not closed", 'a,"b\n1,2\n'],
  ["a.csv", "row 1: a quoted value is not closed", 'a,"b\nx,y\n1,2\n'],
  ["a.jsonl", "not valid UTF-8", Buffer.from('{}\n"é"\n', "latin1")],
  ["a.jsonl", "must end in .json", '[\n  {"a": 1}\n]'],
  ["a.json", "not one JSON document", "{}\n{}"],
  ["a.json", "larger than max_size", JSON.stringify(numbers(100_000))],
  ["a.xml", "HTML", "<!doctype html><html><body>Hello</body></html>"],
  ["a.xlsx", "tells no format", "PK"],
])("%s fails with no row sent: %s", async (name, reason, content) => {
  const { data, rejected, movedTo, folder } = await read(name, content, 'max_size = "100KB"');
  expect({ data, movedTo }).toEqual({ data: [], movedTo: ".failed" });
  expect(rejected).toMatchObject([{ position: { file: name }, reason: expect.stringContaining(reason) }]);
  expect(folder.logged("a file is unreadable")).toHaveLength(1);
});

test("JSON Lines: rows are line numbers, long integers keep their digits, and bad lines are rejected alone", async () => {
  const lines = [
    '\ufeff{"id":12345678901234567890}',
    "",
    "{oops",
    `"${"x".repeat(1_200_000)}"`,
    `"${"é".repeat(600)}"`,
    "[1]",
  ];
  const { events, rejected } = await read("a.NDJSON", lines.join("\r\n"), 'max_size = "1KB"');
  expect(events.map(({ position, data }) => [position.row, data])).toEqual([
    [1, { id: "12345678901234567890" }],
    [6, [1]],
  ]);
  expect(rejected.map(({ reason }) => reason)).toEqual([
    expect.stringContaining("row 3: the line is not JSON"),
    expect.stringContaining("row 4: the row is larger"),
    expect.stringContaining("row 5: the row is larger"),
  ]);
});

test("JSON: a list gives its members, and anything else itself", async () => {
  expect((await read("a.json", utf16('\ufeff[{"a":"é"},2]'))).data).toEqual([{ a: "é" }, 2]);
  expect((await read("a.json", '{"items":[1]}')).data).toEqual([{ items: [1] }]);
});

test.each(["atom.xml", "rss.xml", "feed.json"])("%s is read as a feed", async (name) => {
  const { events, movedTo } = await read(name, sample(name));
  expect(events[0]).toMatchObject({ title: expect.any(String), feed: { title: expect.any(String) } });
  expect([events[0].data, movedTo]).toEqual([undefined, ".done"]);
});

test("a feed that breaks off gives its complete entries, oldest first, and fails", async () => {
  const content = "<rss><channel><item><title>new</title></item><item><title>old</title></item><item><ti";
  const { events, reasons, movedTo } = await read("a.rss", content);
  expect(events.map(({ title }) => title)).toEqual(["old", "new"]);
  expect([reasons, movedTo]).toEqual([[expect.stringContaining("breaks off")], ".failed"]);
});
