import { sleep } from "../../src/base/clock.ts";
import { jsonLines } from "../support/servers.ts";

export const reply = (status, body, headers = {}) => ({
  status,
  headers,
  body: Buffer.from(typeof body === "string" ? body : JSON.stringify(body)),
  cutOff: undefined,
});

export const coded = (status, code, more = {}, headers = {}) =>
  reply(status, { text: `Text of code ${code}`, code, ...more }, headers);

const isHealth = ({ sourcetype }) => sourcetype === "feedpipe:health";

/** HEC as its documentation describes it. `intercept` may answer a batch itself, and `interceptPoll` an ack poll. */
export class ModelHec {
  /** What was indexed, in order. */
  envelopes = [];
  batches = [];
  polls = [];
  intercept = () => undefined;
  interceptPoll = () => undefined;
  /** An envelope that this holds for ends its batch with code 6. */
  refuses = () => false;
  latency = () => 0;
  /** Unset, the token has no acknowledgement. */
  ackAfter = undefined;
  /** Told of envelopes as they are indexed, and again when the sender learns that for sure. */
  onIndexed = () => {};
  onConfirmed = () => {};
  #channels = new Map();

  constructor(clock) {
    this.clock = clock;
  }

  entries = () => this.envelopes.filter((one) => !isHealth(one)).map(({ event }) => event);
  titles = () => this.entries().map(({ title }) => title);
  health = () => this.envelopes.filter(isHealth).map(({ event }) => event);

  /** Pending acks are forgotten, and ids start again. */
  restart() {
    this.#channels.clear();
  }

  index(envelopes) {
    this.envelopes.push(...envelopes);
    this.onIndexed(envelopes);
  }

  /** The usual handling of a batch. */
  take({ envelopes, channel }, headers = {}) {
    const refused = envelopes.findIndex(this.refuses);
    const taken = refused < 0 ? envelopes : envelopes.slice(0, refused);
    this.index(taken);
    const more = refused < 0 ? {} : { "invalid-event-number": refused };
    if (this.ackAfter !== undefined && taken.length > 0) {
      const acks = this.#channels.getOrInsert(channel, []);
      more.ackId = acks.push({ taken, due: this.clock.now() + this.ackAfter }) - 1;
    }
    const answer = refused < 0 ? coded(200, 0, more, headers) : coded(400, 6, more, headers);
    return { ...answer, confirms: more.ackId === undefined ? taken : [] };
  }

  async answer({ url, headers, body }, signal, isListening) {
    const seen = { at: this.clock.now(), url, headers, channel: headers["x-splunk-request-channel"] };
    const answer = url.pathname.endsWith("/ack") ? this.#poll(seen, body) : this.#batch(seen, body);
    const latency = this.latency();
    if (latency > 0) await sleep(this.clock, latency, signal);
    signal.throwIfAborted();
    if (isListening()) this.onConfirmed(answer.confirms ?? []);
    return answer;
  }

  #batch(seen, body) {
    const text = Buffer.from(Bun.gunzipSync(body)).toString();
    const batch = { ...seen, bytes: Buffer.byteLength(text), envelopes: jsonLines(text) };
    this.batches.push(batch);
    return this.intercept(batch) ?? this.take(batch);
  }

  #poll(seen, body) {
    this.polls.push(seen);
    const known = this.#channels.get(seen.channel) ?? [];
    const confirms = [];
    const isTrue = (id) => {
      if (!(known[id]?.due <= this.clock.now())) return false;
      confirms.push(...known[id].taken);
      // An id is true only once, even if that reply is lost.
      known[id] = undefined;
      return true;
    };
    const read = () => {
      const acks = Object.fromEntries(JSON.parse(body).acks.map((id) => [id, isTrue(id)]));
      return { ...reply(200, { acks }), confirms };
    };
    return this.interceptPoll(read) ?? read();
  }
}

/** An `intercept` that gives these answers in turn, and then leaves batches to the model. */
export const inTurn =
  (...answers) =>
  (seen) => {
    const next = answers.shift();
    return typeof next === "function" ? next(seen) : next;
  };

export function hangUp() {
  throw new Error("other side closed");
}
