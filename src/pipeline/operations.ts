// What `status`, `rejected` and `forget` do, whether in the daemon or in the command's own process.
import { closestMatch } from "leven";
import { isoTime } from "../base/clock.ts";
import { EXIT, Fatal } from "../base/errors.ts";
import { clearRejected, type Fate, type ListedRejection, listRejected } from "../store/rejected.ts";
import type { Store } from "../store/store.ts";
import type { FeedId } from "../store/tables.ts";
import { status } from "./status.ts";

export type Operation =
  | { do: "status" }
  | { do: "list" }
  | { do: "retry"; sink: string | undefined }
  | { do: "drop" }
  | { do: "forget"; feed: string };

export interface Cleared {
  cleared: number;
  /** Rejected events that are still there. */
  left: number;
}

/** Keeps an operation from meeting the work of a running engine. */
export interface Guard {
  inTurn<T>(work: () => Promise<T>): Promise<T>;
  withoutPolling(feed: FeedId, work: () => Promise<void>): Promise<void>;
}

export const UNGUARDED: Guard = { inTurn: (work) => work(), withoutPolling: (_feed, work) => work() };

function asLine(store: Store, { sink, feed, reason, at, event }: ListedRejection): string {
  const head = {
    sink: store.sinks.byId.get(sink)?.ref.name,
    feed: store.originOf(feed).name,
    reason,
    rejected_at: isoTime(at),
  };
  return `${JSON.stringify(head).slice(0, -1)},"event":${event.json}}\n`;
}

/** With a name, that sink takes its own events and those whose sink has left the config. */
function retryFate(store: Store, name: string | undefined): (rejection: ListedRejection) => Fate {
  const target = name === undefined ? undefined : store.sinks.named(name);
  if (name !== undefined && (!target || target.retired)) throw new Fatal(`there is no sink "${name}"`, EXIT.usage);
  return ({ sink }) => {
    if (store.sinks.byId.get(sink)?.retired) return target?.id ?? "keep";
    return !target || target.id === sink ? sink : "keep";
  };
}

async function clear(store: Store, fateOf: (rejection: ListedRejection) => Fate): Promise<Cleared> {
  let left = 0;
  const cleared = await clearRejected(store, (rejection) => {
    const fate = fateOf(rejection);
    if (fate === "keep") left++;
    return fate;
  });
  return { cleared, left };
}

export function feedNamed(store: Store, name: string): FeedId {
  const found = store.feeds.named(name);
  if (found) return found.id;
  const nearest = closestMatch(
    name,
    [...store.feeds.byId.values()].map(({ ref }) => ref.name),
  );
  throw new Fatal(
    `there is no feed "${name}" in the state${nearest ? `; the nearest is "${nearest}"` : ""}`,
    EXIT.usage,
  );
}

/** Yields the answer: JSON lines for `list`, and one JSON value for the others. */
export async function* perform(operation: Operation, store: Store, guard: Guard): AsyncGenerator<string> {
  if (operation.do === "status") return yield JSON.stringify(status(store));
  const { trouble, tables } = store.database;
  if (trouble) throw new Fatal(`cannot use the state in ${tables.location}: ${trouble}`, EXIT.later);
  if (operation.do === "list") {
    for await (const page of listRejected(store)) yield page.map((rejection) => asLine(store, rejection)).join("");
  } else if (operation.do === "forget") {
    const feed = feedNamed(store, operation.feed);
    await guard.inTurn(() => guard.withoutPolling(feed, () => store.forget(feed)));
    yield "{}";
  } else {
    yield JSON.stringify(
      await guard.inTurn(() => clear(store, operation.do === "drop" ? () => "drop" : retryFate(store, operation.sink))),
    );
  }
}
