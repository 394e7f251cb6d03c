import { expect, spyOn, test } from "bun:test";
import { Store } from "../../src/store/store.ts";
import { levelState } from "../store/level-state.ts";
import { afterTest } from "../support/cleanup.ts";
import { simulate } from "./simulation.ts";

// For a longer search: SIMULATION_SEEDS=500 npx bun test simulation
const seeds = Array.from({ length: Number(process.env.SIMULATION_SEEDS ?? 6) }, (_, index) => index + 1);

test.each(seeds)("seed %d loses nothing, repeats only in doubt, and keeps order", async (seed) => {
  const { faults, read, restarts, failedWrites } = await simulate(levelState(), seed);
  expect(faults).toEqual([]);
  expect(read).toBeGreaterThan(20);
  expect(Math.min(restarts, failedWrites)).toBeGreaterThan(1);
});

function plant(prototype, method, faulty) {
  const real = prototype[method];
  const spy = spyOn(prototype, method).mockImplementation(function (...args) {
    return faulty.call(this, real.bind(this), ...args);
  });
  afterTest(() => spy.mockRestore());
}

const faultsFound = async () => (await simulate(levelState(), 2)).faults.join("\n");

test("it catches a store that drops the tail of a batch that failed part-way", async () => {
  plant(Store.prototype, "settle", (settle, sink, batch, verdicts) =>
    settle(sink, batch, [...verdicts, ...batch.slice(verdicts.length).map(() => ({ is: "delivered" }))]),
  );
  expect(await faultsFound()).toContain("lost: ");
});

test("it catches a store that keeps the tail of a delivered batch", async () => {
  plant(Store.prototype, "settle", (settle, sink, batch, verdicts) => settle(sink, batch, verdicts.slice(0, 1)));
  expect(await faultsFound()).toContain("needless repeat: ");
});

test("it catches a batch that is sent backwards", async () => {
  plant(Store.prototype, "peek", async (peek, ...args) => {
    const batch = await peek(...args);
    return batch.map((event, index) => ({ ...event, body: batch.at(-1 - index).body }));
  });
  expect(await faultsFound()).toContain("out of order: ");
});
