import { EXIT, Fatal } from "../base/errors.ts";
import { writeJsonLines, writeOut } from "../base/stdout.ts";
import { plural } from "../base/text.ts";
import { findState } from "../config/load.ts";
import type { Cleared } from "../pipeline/operations.ts";
import { operate, operateForJson } from "./state.ts";

export async function rejected(
  file: string,
  options: { retry?: boolean; drop?: boolean; sink?: string },
): Promise<number> {
  const { retry, drop, sink } = options;
  if (sink !== undefined && !retry) throw new Fatal("--sink goes with --retry", EXIT.usage);
  const state = findState(file);
  if (!retry && !drop) {
    for await (const lines of operate(state, { do: "list" })) await writeJsonLines(lines);
    return EXIT.done;
  }
  const { cleared, left } = await operateForJson<Cleared>(state, drop ? { do: "drop" } : { do: "retry", sink });
  const why =
    sink === undefined ? "their sink has left the config, so name another with --sink" : "they belong to other sinks";
  await writeOut(
    `${drop ? "deleted" : "queued"} ${plural(cleared, "event")}${left > 0 ? `; ${left} stay rejected: ${why}` : ""}\n`,
  );
  return left > 0 && sink === undefined ? EXIT.failed : EXIT.done;
}
