// The real pipeline and store against random sink replies, lost replies, failed writes, reloads, stops and crashes.
import { spyOn } from "bun:test";
import { afterTest } from "../support/cleanup.ts";
import { coded, hangUp, reply } from "./model-hec.ts";
import { feedBlock, hecBlock, Rig } from "./rig.ts";

const FEEDS = ["a", "b", "c"];
const LISTED = 4;
const ROUNDS = 30;

const CONFIG = [
  ...FEEDS.map((name) => feedBlock(name, `interval = "2s"\nindex = "${name === "c" ? "other" : "main"}"`)),
  hecBlock('ack_timeout = "2s"'),
].join("");

function seeded(seed) {
  let count = 0;
  return () => Bun.hash.xxHash32(String(count++), seed) / 2 ** 32;
}

const isBad = ({ event }) => event.title?.endsWith("bad");

/** A title names the entry and its version, so the checks need nothing that the pipeline made. */
class Publisher {
  served = new Set();
  /** Only a second poll shows that the first was committed, so only then may entries change or leave. */
  #polled = new Set();
  #count = 0;

  constructor(rig, random, isStormy) {
    for (const name of FEEDS) {
      const entries = [];
      rig.feeds[name] = () => {
        if (entries.length === 0 || (this.#polled.has(name) && isStormy())) this.#change(entries, random);
        this.#polled.add(name);
        return entries.map(({ id, version, bad }) => {
          const title = `${id} ${version}${bad ? " bad" : ""}`;
          this.served.add(title);
          return { id, title, link: null };
        });
      };
    }
  }

  pollsWereCutOff() {
    this.#polled.clear();
  }

  #change(entries, random) {
    for (const entry of entries) if (random() < 0.3) entry.version++;
    do entries.unshift({ id: `entry-${this.#count++}`, version: 1, bad: random() < 0.05 });
    while (random() < 0.4);
    entries.splice(LISTED);
  }
}

/** Watches what the indexer takes. */
class Auditor {
  faults = [];
  idOf = new Map();
  repeats = 0;
  #versions = new Map();
  /** Confirmed to the sender, which may still die before it has written that down. */
  #confirmed = new Set();
  #settled = new Set();

  indexed({ title, event_id }) {
    if (this.#confirmed.has(title) || this.#settled.has(title)) this.faults.push(`needless repeat: ${title}`);
    if (this.idOf.has(title)) {
      this.repeats++;
      if (this.idOf.get(title) !== event_id) this.faults.push(`new event_id: ${title}`);
      return;
    }
    this.idOf.set(title, event_id);
    const [entry, version] = title.split(" ");
    if (this.#versions.get(entry) > Number(version)) this.faults.push(`out of order: ${title}`);
    this.#versions.set(entry, Number(version));
  }

  confirmed({ title }) {
    this.#confirmed.add(title);
  }

  allIsWritten() {
    for (const title of this.#confirmed) this.#settled.add(title);
    this.#confirmed.clear();
  }

  senderEnded() {
    this.#confirmed.clear();
  }

  conclude(served, rejected) {
    for (const title of served) {
      const times = rejected.filter((one) => one === title).length;
      if (times === 0 && !this.idOf.has(title)) this.faults.push(`lost: ${title}`);
      else if (times !== (title.endsWith("bad") ? 1 : 0)) this.faults.push(`rejected ${times} times: ${title}`);
    }
  }
}

function mishaps(rig) {
  const { hec } = rig;
  const takingIt = (answer) => (batch) => {
    hec.take(batch);
    return answer(batch);
  };
  return [
    hangUp,
    () => coded(503, 9),
    () => coded(429, 26, {}, { "retry-after": "2" }),
    () => coded(403, 4),
    () => coded(400, 7, { "invalid-event-number": 1 }),
    () => reply(200, "<html>Please sign in</html>"),
    ({ envelopes }) => (envelopes.length > 1 ? reply(413, "too large") : undefined),
    takingIt(hangUp),
    takingIt(() => coded(500, 8)),
    takingIt(({ envelopes }) => (envelopes.some(isBad) ? coded(400, 6) : reply(504, "gateway timeout"))),
    // An indexer dies with the batch in its memory.
    () => {
      if (hec.ackAfter === undefined) return undefined;
      hec.restart();
      return coded(200, 0, { ackId: 0 });
    },
    (batch) => {
      rig.kill();
      return hec.take(batch);
    },
  ];
}

/**
 * Call it inside a test. `tablesOf()` gives unopened Tables, each time for the same state, which starts empty.
 * Odd seeds use indexer acknowledgement. Resolves to the broken promises, and counts of what happened.
 */
export async function simulate(tablesOf, seed) {
  const random = seeded(seed);
  const jitter = spyOn(Math, "random").mockImplementation(seeded(seed + 1_000_000));
  afterTest(() => jitter.mockRestore());
  const pick = (list) => list[Math.floor(random() * list.length)];
  let stormy = true;
  const chance = (odds) => stormy && random() < odds;

  const rig = new Rig(tablesOf);
  const { hec } = rig;
  const publisher = new Publisher(rig, random, () => stormy);
  const auditor = new Auditor();
  const counts = { restarts: 0, failedWrites: 0 };
  const entriesIn = (envelopes) => envelopes.map(({ event }) => event).filter(({ title }) => title);
  hec.ackAfter = seed % 2 === 1 ? 200 : undefined;
  hec.refuses = isBad;
  hec.latency = () => random() * 300;
  hec.intercept = (batch) => (chance(0.3) ? pick(mishaps(rig))(batch) : undefined);
  hec.interceptPoll = (read) => (chance(0.1) ? pick([hangUp, () => hangUp(read()), () => coded(503, 9)])() : undefined);
  hec.onIndexed = (envelopes) => entriesIn(envelopes).map((event) => auditor.indexed(event));
  hec.onConfirmed = (envelopes) => entriesIn(envelopes).map((event) => auditor.confirmed(event));
  rig.onQuiet = () => rig.life.dead || rig.store.database.trouble || auditor.allIsWritten();

  const writeFault = () => {
    if (!chance(0.06)) return undefined;
    counts.failedWrites++;
    if (chance(0.3)) rig.kill();
    return pick(["before", "after"]);
  };
  async function revive() {
    while (!rig.life || rig.life.dead) {
      await rig.kill();
      counts.restarts++;
      publisher.pollsWereCutOff();
      auditor.senderEnded();
      await rig.start(CONFIG);
      rig.life.tables.fault = writeFault;
    }
  }
  const reload = () => {
    publisher.pollsWereCutOff();
    return rig.configure(CONFIG);
  };

  for (let round = 0; round < ROUNDS; round++) {
    await revive();
    await rig.run(random() * 6000);
    if (chance(0.4)) await pick([() => rig.kill(), () => rig.stop(random() * 2000), reload])();
  }
  stormy = false;
  await revive();
  await rig.run(5000);
  for (let wait = 0; wait < 60 && rig.sink().queued > 0; wait++) await rig.run(5000);
  const rejected = (await rig.rejected()).map(({ event }) => event.title);
  if (rig.sink().queued > 0) auditor.faults.push("the queue does not drain");
  if (rig.sink().rejected !== rejected.length) auditor.faults.push("the count of rejected events is wrong");
  await rig.stop();
  auditor.conclude(publisher.served, rejected);
  return { faults: auditor.faults, ...counts, read: publisher.served.size, repeats: auditor.repeats };
}
