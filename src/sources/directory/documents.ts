// Formats that are read whole: JSON and feeds.
import { explain } from "../../base/errors.ts";
import { isObject, parseJson } from "../../base/json.ts";
import { clip } from "../../base/text.ts";
import { oldestFirst } from "../entry.ts";
import { decodeFeed, readFeed } from "../feed/document.ts";
import { recordsIn } from "../record.ts";
import { type Input, type Row, Unreadable } from "./row.ts";
import { openText } from "./text.ts";

function checkSize({ size, settings }: Input): void {
  if (size > settings.max_size)
    throw new Unreadable(`the file is larger than max_size (${settings.max_size} bytes), and has to be read whole`);
}

/** For work that does no I/O, where any error is the file's fault. */
async function blamingFile<T>(work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const reason = clip(explain(error), 300);
    throw new Unreadable(error instanceof SyntaxError ? `the file is not one JSON document: ${reason}` : reason);
  }
}

async function* feedRows(text: string): AsyncGenerator<Row[]> {
  const { items, title, complete } = await blamingFile(() => readFeed(text, undefined));
  const entries = await blamingFile(async () =>
    oldestFirst(await Array.fromAsync(items, async (item) => ({ entry: await item.read() }))),
  );
  const size = text.length / entries.length;
  yield entries.map(({ entry }, index) => ({ number: index + 1, size, entry, feedTitle: title }));
  if (!complete) throw new Unreadable("the document breaks off before its end");
}

export async function* readFeedFile(input: Input): AsyncGenerator<Row[]> {
  checkSize(input);
  yield* feedRows(decodeFeed(Buffer.concat(await Array.fromAsync(input.bytes()))));
}

export async function* readJsonFile(input: Input): AsyncGenerator<Row[]> {
  checkSize(input);
  const chunks = await openText(input, "save the file as UTF-8");
  const text = (await Array.fromAsync(chunks())).join("");
  const value = await blamingFile(() => parseJson(text));
  if (isObject(value) && String(value.version).includes("jsonfeed.org")) return yield* feedRows(text);
  const records = await blamingFile(() => recordsIn(value));
  const size = text.length / records.length;
  yield records.map((data, index) => ({ number: index + 1, size, entry: { data } }));
}
