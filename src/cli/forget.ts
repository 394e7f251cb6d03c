import { EXIT } from "../base/errors.ts";
import { writeOut } from "../base/stdout.ts";
import { printable } from "../base/text.ts";
import { findState } from "../config/load.ts";
import { operateForJson } from "./state.ts";

export async function forget(file: string, feed: string): Promise<number> {
  await operateForJson(findState(file), { do: "forget", feed });
  await writeOut(`forgot ${printable(feed)}; its next poll sends all that it lists\n`);
  return EXIT.done;
}
