import { DAY } from "../base/clock.ts";
import { codeOf } from "../base/errors.ts";
import { writeJsonLines } from "../base/stdout.ts";
import { asLines } from "./lines.ts";
import { defineSink, delivered, held } from "./sink.ts";

export const stdoutSink = defineSink(
  {},
  {
    type: "stdout",
    backfill: true,
    destination: () => "",
    open: () => ({
      limits: { events: 1000, bytes: 1_000_000 },
      concurrency: 1,
      async send(events) {
        try {
          await writeJsonLines(asLines(events));
          return { verdicts: delivered(events.length) };
        } catch (error) {
          if (codeOf(error) !== "EPIPE") throw error;
          return held("pause", "standard output is closed, so events stay queued for the next run", DAY);
        }
      },
      async check() {},
    }),
  },
);
