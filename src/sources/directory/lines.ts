// Cuts a stream of text at line ends, and holds no more than one row's worth of it.
import { KEPT_OF_BAD_ROW } from "./row.ts";

export const LINE_END = /\r\n|\n|\r/;

/** A line that was too long to hold. */
export interface Overlong {
  start: string;
  /** How many double quotes it has, which tells whether a CSV row ends with it. */
  quotes: number;
}

/** Never less than a chunk, so that where chunks happen to end does not decide how a row is treated. */
export const mostHeld = (maxSize: number) => Math.max(maxSize, 1_000_000);

const quotesIn = (text: string) => text.length - text.replaceAll('"', "").length;

/** Yields runs of whole lines, with their ends. */
export async function* wholeLines(chunks: AsyncIterable<string>, maxSize: number): AsyncGenerator<string | Overlong> {
  let unfinished: string | Overlong = "";
  const extended = (text: string): string | Overlong => {
    if (typeof unfinished !== "string") return { ...unfinished, quotes: unfinished.quotes + quotesIn(text) };
    const line = unfinished + text;
    return line.length <= mostHeld(maxSize) ? line : { start: line.slice(0, KEPT_OF_BAD_ROW), quotes: quotesIn(line) };
  };
  let halfOfCrlf = "";
  for await (const chunk of chunks) {
    const joined = halfOfCrlf + chunk;
    halfOfCrlf = joined.endsWith("\r") ? "\r" : "";
    const text = joined.slice(0, joined.length - halfOfCrlf.length);
    const firstEnd = LINE_END.exec(text);
    unfinished = extended(text.slice(0, firstEnd?.index));
    if (!firstEnd) continue;
    const afterLastEnd = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    if (typeof unfinished === "string") yield unfinished + text.slice(firstEnd.index, afterLastEnd);
    else yield* [unfinished, text.slice(firstEnd.index + firstEnd[0].length, afterLastEnd)];
    unfinished = text.slice(afterLastEnd);
  }
  yield unfinished;
}
