import { explain } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { clip } from "../../base/text.ts";
import { LINE_END, wholeLines } from "./lines.ts";
import { badRow, type Input, type Row, rowTooLarge, Unreadable } from "./row.ts";
import { openText } from "./text.ts";

function rowOf(line: string, number: number, maxSize: number): Row {
  const size = Buffer.byteLength(line);
  if (size > maxSize) return badRow(number, line, rowTooLarge(maxSize));
  try {
    return { number, size, entry: { data: parseJson(line) } };
  } catch (error) {
    return badRow(number, line, `the line is not JSON: ${clip(explain(error), 200)}`);
  }
}

export async function* readJsonLines(input: Input): AsyncGenerator<Row[]> {
  const maxSize = input.settings.max_size;
  const text = await openText(input, "save the file as UTF-8");
  let number = 0;
  for await (const run of wholeLines(text(), maxSize)) {
    if (typeof run !== "string") {
      yield [badRow(++number, run.start, rowTooLarge(maxSize))];
      continue;
    }
    const lines = run.split(LINE_END).map((line) => line.trim());
    if (run === "" || /[\r\n]/.test(run.slice(-1))) lines.pop();
    // Some lines of such a document would pass for records.
    if (number === 0 && /^(?:\[|\{|\[\{)$/.test(lines[0] ?? ""))
      throw new Unreadable("the file is JSON that runs over many lines, so its name must end in .json");
    yield lines.flatMap((line, index) => (line ? rowOf(line, number + index + 1, maxSize) : []));
    number += lines.length;
  }
}
