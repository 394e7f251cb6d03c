import { type Clock, sleep } from "../../base/clock.ts";
import { explain } from "../../base/errors.ts";
import { isObject, objectIn } from "../../base/json.ts";
import type { Reply } from "../../http/client.ts";
import type { Endpoint } from "../endpoint.ts";
import { ACK_DISABLED, readAnswer } from "./replies.ts";

const FIRST_ACK_POLL = 100;
const SLOWEST_ACK_POLL = 5000;

/**
 * Carries one batch at a time, and is thrown away after any doubt. So an ack id can only mean the batch in hand,
 * even when a restarted indexer counts from zero again.
 */
export class Channel {
  private readonly id = crypto.randomUUID();
  /** A load balancer's, so that ack polls reach the indexer that took the events. */
  private readonly cookies = new Map<string, string>();

  async post(endpoint: Endpoint, body: Uint8Array, extra: Record<string, string>, signal: AbortSignal): Promise<Reply> {
    const headers: Record<string, string> = { ...extra, "x-splunk-request-channel": this.id };
    if (this.cookies.size > 0) headers.cookie = [...this.cookies.values()].join("; ");
    const reply = await endpoint.send(body, headers, signal);
    for (const cookie of [reply.headers["set-cookie"] ?? []].flat()) {
      const pair = cookie.split(";", 1)[0]?.trim() ?? "";
      if (pair.includes("=")) this.cookies.set(pair.slice(0, pair.indexOf("=")), pair);
    }
    if (reply.cutOff && !objectIn(reply.body)) throw new Error("HEC's reply broke off", { cause: reply.cutOff });
    return reply;
  }

  /** Throws unless the indexer confirms the id in time. */
  async awaitAck(endpoint: Endpoint, ackId: number, timeout: number, clock: Clock, signal: AbortSignal): Promise<void> {
    const startedAt = clock.now();
    const question = Buffer.from(JSON.stringify({ acks: [ackId] }));
    let trouble = "";
    let askedWait = 0;
    for (let waited = 0; waited < timeout; waited = clock.now() - startedAt) {
      const pause = Math.max(askedWait, Math.min(Math.max(FIRST_ACK_POLL, waited / 4), SLOWEST_ACK_POLL));
      await sleep(clock, Math.min(pause, timeout - waited), signal);
      signal.throwIfAborted();
      // A failed poll says nothing of the events, and sending them again now could repeat them.
      const reply = await this.post(endpoint, question, {}, signal).catch(explain);
      if (typeof reply === "string") {
        trouble = `; the last poll failed: ${reply}`;
        continue;
      }
      const acks = objectIn(reply.body)?.acks;
      if (isObject(acks) && acks[ackId] === true) return;
      const { code, reason } = readAnswer(reply);
      if (code === ACK_DISABLED) throw new Error("acknowledgement was turned off while a batch waited for it");
      trouble = isObject(acks) ? "" : `; the last poll failed: ${reason}`;
      askedWait = endpoint.waitAskedIn(reply) ?? 0;
    }
    throw new Error(`Splunk did not acknowledge a batch within ack_timeout (${timeout / 1000} s)${trouble}`);
  }
}
