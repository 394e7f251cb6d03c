// A file's bytes as text.
import { getEncoding } from "encoding-sniffer";
import { codeOf } from "../../base/errors.ts";
import { type Input, Unreadable } from "./row.ts";

const LONGEST_BOM = 3;

/** The encoding comes from the BOM, else `label`, else it is UTF-8. */
async function* decode(input: Input, label: string | undefined, fatal: boolean): AsyncGenerator<string> {
  const hints = { transportLayerEncodingLabel: label, defaultEncoding: "utf-8", maxBytes: LONGEST_BOM };
  let decoder: TextDecoder | undefined;
  for await (const bytes of input.bytes()) {
    decoder ??= new TextDecoder(getEncoding(bytes, hints) as Bun.Encoding, { fatal });
    yield decoder.decode(bytes, { stream: true });
  }
  yield decoder?.decode() ?? "";
}

async function lineOfFirstBadByte(input: Input, label: string | undefined): Promise<number> {
  let line = 1;
  for await (const text of decode(input, label, false)) {
    const [before = "", after] = text.split("\ufffd", 2);
    line += before.split("\n").length - 1;
    if (after !== undefined) break;
  }
  return line;
}

/**
 * Checks the whole file first, so that one in another encoding sends no row and can come again without repeats.
 * Each call of the result starts from the top.
 */
export async function openText(input: Input, advice: string, label?: string): Promise<() => AsyncIterable<string>> {
  const text = () => decode(input, label, true);
  try {
    for await (const _ of text());
  } catch (error) {
    if (codeOf(error) !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    const line = await lineOfFirstBadByte(input, label);
    throw new Unreadable(`line ${line} has bytes that are not valid ${label ?? "UTF-8"}; ${advice}`);
  }
  return text;
}
