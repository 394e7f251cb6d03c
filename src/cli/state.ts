// How a command gets at the state.
import { SECOND, sleep } from "../base/clock.ts";
import type { StateLocation } from "../config/config.ts";
import { type Operation, perform, UNGUARDED } from "../pipeline/operations.ts";
import { LevelTables } from "../store/level.ts";
import { Store } from "../store/store.ts";
import { StateHeld } from "../store/tables.ts";
import { type Answer, ask, isServed } from "./control.ts";
import { services } from "./services.ts";

/** A command holds the state for a moment, and a daemon does before its socket is up. */
const LOCK_PATIENCE = 10 * SECOND;

/** Returns undefined if a running feedpipe holds the state. */
async function openUnlessServed(folder: string, mayCreate: boolean, patience: number): Promise<Store | undefined> {
  const { clock, log } = services;
  const deadline = clock.now() + LOCK_PATIENCE;
  // The socket comes first: a daemon lets go of LevelDB's lock while it waits for a full disk.
  while (!(await isServed(folder))) {
    try {
      return await Store.open(new LevelTables(folder, mayCreate), { clock, log, patience });
    } catch (error) {
      if (!(error instanceof StateHeld) || clock.now() > deadline) throw error;
      await sleep(clock, 50);
    }
  }
  return undefined;
}

/** For polling and delivering. `patience` is how long a state that is out of order is waited for. */
export async function openState({ folder }: StateLocation, patience: number): Promise<Store> {
  const store = await openUnlessServed(folder, true, patience);
  if (!store) throw new StateHeld(folder);
  return store;
}

/** Has the running feedpipe perform the operation, or performs it here if none runs. */
export async function* operate({ folder }: StateLocation, operation: Operation): Answer {
  const store = await openUnlessServed(folder, false, 0);
  if (!store) return yield* ask(folder, operation);
  try {
    await store.loadAll();
    yield* perform(operation, store, UNGUARDED);
  } finally {
    await store.close();
  }
}

export async function operateForJson<T>(location: StateLocation, operation: Operation): Promise<T> {
  return JSON.parse((await Array.fromAsync(operate(location, operation))).join(""));
}
