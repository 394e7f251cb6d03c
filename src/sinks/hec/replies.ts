// What each answer of HEC means for a batch.
import { objectIn } from "../../base/json.ts";
import type { Reply } from "../../http/client.ts";
import { redact } from "../../telemetry/secrets.ts";
import { describeReply } from "../endpoint.ts";
import type { Hold } from "../sink.ts";

type Action = "accept" | "accept-slowly" | "reject" | Hold["is"];

const TOKEN = "check the sink's token, and that it is enabled in Splunk";
const CHANNEL = "check that no proxy removes the X-Splunk-Request-Channel header, and that the load balancer is sticky";
const URL_ADVICE = "check that the sink's url is Splunk's HTTP Event Collector, usually on port 8088";

export const NO_DATA = 5;
export const ACK_DISABLED = 14;

const CODES: [codes: number[], action: Action, advice?: string][] = [
  [[0], "accept"],
  [[24, 25], "accept-slowly"],
  [[8, 9, 18, 19, 20, 23, 26, 27], "retry"],
  [[6, 12, 13, 15], "reject"],
  [[7], "pause-route", "correct the index in the config, or let the token write to it"],
  [[1, 2, 3, 4, 21, 22], "pause", TOKEN],
  [[16], "pause", "remove the token from the url's query"],
  [[10, 11, 28], "pause", CHANNEL],
  [[NO_DATA, ACK_DISABLED, 17], "pause", URL_ADVICE],
];

export interface Answer {
  action: Action;
  reason: string;
  code: number | undefined;
  /** How many events HEC took before the one that it refused, if it says. */
  taken: number | undefined;
  ackId: number | undefined;
}

function byStatus(status: number): [Action, string?] {
  if (status === 413) return ["split"];
  if (status === 408 || status === 429 || status >= 500) return ["retry"];
  return ["pause", status === 401 || status === 403 ? TOKEN : URL_ADVICE];
}

const wholeNumber = (value: unknown) => (/^\d+$/.test(String(value)) ? Number(value) : undefined);

export function readAnswer(reply: Reply): Answer {
  const json = objectIn(reply.body) ?? {};
  const code = typeof json.text === "string" ? wholeNumber(json.code) : undefined;
  const row = CODES.find(([codes]) => code !== undefined && codes.includes(code));
  // A code counts only with its own kind of status: a gateway may wrap any body in any status.
  const succeeded = reply.status === 200;
  const known = row && (row[1].startsWith("accept") ? succeeded : !succeeded || code === 17) && reply.status !== 413;
  const [action, advice] = known ? [row[1], row[2]] : byStatus(reply.status);
  const said =
    code === undefined
      ? `${describeReply(reply)}${succeeded ? " (not HEC's JSON)" : ""}`
      : `HEC answered HTTP ${reply.status}, code ${code}: ${redact(String(json.text)).slice(0, 200)}`;
  const number = wholeNumber(json["invalid-event-number"]);
  return {
    action,
    reason: advice ? `${said}; ${advice}` : said,
    code,
    // For a refused index alone, HEC counts from 1.
    taken: number !== undefined && code === 7 ? Math.max(0, number - 1) : number,
    ackId: wholeNumber(json.ackId ?? json.ackID),
  };
}
