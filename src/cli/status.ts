import { EXIT } from "../base/errors.ts";
import { writeJsonLines, writeOut } from "../base/stdout.ts";
import { printable } from "../base/text.ts";
import { findState } from "../config/load.ts";
import type { Status } from "../pipeline/status.ts";
import { services } from "./services.ts";
import { operateForJson } from "./state.ts";
import { relativeTime, renderTable } from "./table.ts";
import { paint } from "./terminal.ts";

function render({ feeds, sinks, nodes, error }: Status, now: number): string {
  const since = (time: string | null, otherwise: string) => (time ? relativeTime(Date.parse(time), now) : otherwise);
  const feedTable = renderTable(
    [
      "FEED",
      ...(nodes ? ["OWNER"] : []),
      "LAST SUCCESS",
      "NEXT POLL",
      "POLLS",
      "ENTRIES",
      "QUEUED",
      "REJECTED",
      "ERROR",
    ],
    feeds.map((feed) => [
      feed.name,
      ...(nodes ? [feed.owner ?? "-"] : []),
      since(feed.last_success, "never"),
      feed.next_poll && Date.parse(feed.next_poll) > now ? since(feed.next_poll, "") : "due",
      feed.polls,
      feed.entries,
      feed.queued,
      feed.rejected,
      feed.error ? `${feed.error}${feed.failures > 1 ? ` (${feed.failures} times)` : ""}` : "",
    ]),
  );
  const sinkTable = renderTable(
    ["SINK", "QUEUED", "OLDEST", "REJECTED", "ERROR"],
    sinks.map((sink) => [sink.name, sink.queued, since(sink.oldest, "-"), sink.rejected, sink.error ?? ""]),
  );
  const nodeTable =
    nodes &&
    `\n${renderTable(
      ["NODE", "FEEDS"],
      nodes.map((node) => [node.name, node.feeds]),
    )}`;
  const trouble = error ? `\n${paint("red", `The state cannot be used: ${printable(error)}`)}\n` : "";
  return `${feedTable}\n${sinkTable}${nodeTable ?? ""}${trouble}`;
}

export async function status(file: string, options: { json?: boolean }): Promise<number> {
  const report = await operateForJson<Status>(findState(file), { do: "status" });
  report.feeds.sort((a, b) => b.failures - a.failures);
  await (options.json ? writeJsonLines(`${JSON.stringify(report)}\n`) : writeOut(render(report, services.clock.now())));
  return EXIT.done;
}
