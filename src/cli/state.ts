// How a command gets at the state.
import { constants } from "node:os";
import { SECOND, sleep } from "../base/clock.ts";
import { EXIT, Fatal } from "../base/errors.ts";
import type { StateLocation } from "../config/config.ts";
import { feedNamed, type Operation, perform, UNGUARDED } from "../pipeline/operations.ts";
import { status } from "../pipeline/status.ts";
import { LevelTables } from "../store/level.ts";
import { LevelFolder } from "../store/level-folder.ts";
import { Cluster } from "../store/postgres/cluster.ts";
import { Node } from "../store/postgres/node.ts";
import { PostgresTables } from "../store/postgres/tables.ts";
import type { Sharing } from "../store/sharing.ts";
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

export async function holdFolder(folder: string, mayCreate: boolean, patience: number): Promise<Store> {
  const store = await openUnlessServed(folder, mayCreate, patience);
  if (!store) throw new StateHeld(folder);
  return store;
}

/** For polling and delivering. `patience` is how long a state that is out of order is waited for. */
export async function openState(
  { folder, url, file }: StateLocation,
  role: "daemon" | "once",
  patience: number,
): Promise<{ store: Store; sharing?: Sharing }> {
  if (!url) return { store: await holdFolder(folder, true, patience) };
  const sharing = await Cluster.join(new Node(url, role, services.clock, file), { ...services, patience });
  const { store } = sharing;
  if (store.feeds.byId.size > 0 || !new LevelFolder(folder).isInUse()) return { store, sharing };
  await store.close();
  throw new Fatal(
    `state_url holds no state yet, so all that ${folder} remembers would be sent again; run feedpipe migrate first, or delete that folder`,
    EXIT.config,
  );
}

async function* readShared(url: string, operation: Operation): Answer {
  const node = new Node(url, "reader", services.clock);
  const store = await Store.open(new PostgresTables(node), { ...services, patience: 0 });
  try {
    if (operation.do !== "status") return yield* perform(operation, store, UNGUARDED);
    const [nodes] = await Promise.all([node.roster(), store.loadAll()]);
    // A stored error is only taken back by the node that met it, so it counts just while its events may be waiting.
    for (const sink of store.sinkErrors.keys())
      if (nodes.length > 0 || store.queue(sink).events === 0) store.sinkErrors.delete(sink);
    for (const { name, errors } of nodes)
      for (const [sink, error] of errors) store.sinkErrors.set(sink, `${name}: ${error}`);
    yield JSON.stringify(status(store, nodes));
  } finally {
    await store.close();
  }
}

/** Only a feed's owner may change it, so the command becomes that for a moment. */
async function* changeShared(url: string, operation: Operation): Answer {
  const node = new Node(url, "command", services.clock);
  // Or the borrowed feeds would stand still until the lease has run out.
  for (const signal of ["SIGTERM", "SIGINT"] as const)
    process.once(signal, () => node.leave().then(() => process.exit(128 + constants.signals[signal])));
  const cluster = await Cluster.join(node, { ...services, patience: 0 });
  const { store } = cluster;
  try {
    await cluster.borrow(
      operation.do === "forget" ? [feedNamed(store, operation.feed)] : await store.feedsWithRejections(),
    );
    yield* perform(operation, store, UNGUARDED);
  } finally {
    await store.close();
  }
}

/** Has the running feedpipe perform the operation, or performs it here if none runs or the state is shared. */
export async function* operate({ folder, url }: StateLocation, operation: Operation): Answer {
  if (url)
    return yield* (operation.do === "status" || operation.do === "list" ? readShared : changeShared)(url, operation);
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
