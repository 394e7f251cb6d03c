// Plays random histories of a feed against a model that knows which entry is which.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { recognise, rulesOf } from "../../src/pipeline/recognise.ts";
import { readFeed } from "../../src/sources/feed/document.ts";
import { rssFeed } from "../support/feeds.ts";
import { configFrom } from "../support/pipeline.ts";

const [feed] = configFrom('[[feed]]\nurl = "feed.xml"', "/").feeds;

function reader() {
  const [state, folders] = [{}, new Map()];
  let listing = [];
  const memory = { listing: async () => listing, recall: async (handles) => handles.map((one) => folders.get(one)) };
  return async (entries, now) => {
    const { items } = await readFeed(rssFeed(entries), undefined);
    const found = await recognise(items, false, feed, state, { memory, now });
    listing = found.listing ?? listing;
    for (const [handle, folder] of found.folders) folders.set(handle, folder);
    Object.assign(state, { rules: rulesOf(feed.block).version, restamps: found.restamps, hasFiled: folders.size > 0 });
    return found.novelties;
  };
}

/** Each move changes what is listed, and returns what must be sent for it. */
function publisher() {
  const [listed, gone, shared] = [[], [], new Set()];
  let serial = 0;
  const date = () => new Date(Date.UTC(2026, 0, 1, ++serial)).toISOString();
  const add = (id) => {
    listed.unshift({ title: `entry ${++serial}`, id, date: date(), text: "first" });
    return [`new ${listed[0].title}`];
  };
  const moves = {
    add: () => add(`id ${++serial}`),
    share({ id }) {
      shared.add(id);
      return add(id);
    },
    edit(entry, n) {
      Object.assign(entry, { text: `text ${++serial}`, date: n % 2 ? date() : entry.date });
      return [`${shared.has(entry.id) ? "new" : "updated"} ${entry.title}`];
    },
    remove: (entry) => void gone.push(...listed.splice(listed.indexOf(entry), 1)),
    restore: (_, n) => void listed.push(...gone.splice(n % (gone.length || 1), 1)),
    reorder: (_, n) => void listed.push(...listed.splice(0, n % listed.length).reverse()),
    restamp: () => void listed.map((entry) => Object.assign(entry, { date: date() })),
    renumber: (entry) => void Object.assign(entry, { id: `id ${++serial}` }),
    renumberAll: () => void [...listed, ...gone].map((entry) => Object.assign(entry, { id: `id ${++serial}` })),
    markUp: (entry) => void Object.assign(entry, { text: `<p> ${entry.text} </p>` }),
  };
  const play = (name, n) => (listed.length > 0 ? moves[name](listed[n % listed.length], n) : moves.add()) ?? [];
  return { listed, play, names: Object.keys(moves) };
}

test("no change is missed, and nothing unchanged repeats", async () => {
  const history = fc.array(fc.tuple(fc.constantFrom(...publisher().names), fc.nat(50)), { maxLength: 40, size: "max" });
  const property = fc.asyncProperty(history, async (steps) => {
    const [{ listed, play }, poll, keys] = [publisher(), reader(), new Map()];
    for (const [now, [move, n]] of steps.entries()) {
      const expected = play(move, n);
      const novelties = await poll(listed, now);
      expect(novelties.map(({ change, entry }) => `${change} ${entry.title}`)).toEqual(expected);
      for (const { change, entry, entryKey } of novelties) {
        expect(keys.get(entryKey)).toBe(change === "new" ? undefined : entry.title);
        keys.set(entryKey, entry.title);
      }
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 400 });
});
