// The two jobs that walk all of a feed's filed marks.
import type { Folder, Mark } from "../../store/state.ts";
import type { Store } from "../../store/store.ts";
import type { FeedId } from "../../store/tables.ts";
import { Cabinet } from "./cabinet.ts";
import { type Rules, rekey } from "./keys.ts";

/** Files marks where changed settings will look for them. Safe to run again after a crash. */
export async function refile(store: Store, feed: FeedId, rules: Rules): Promise<void> {
  for await (const folders of store.folders(feed)) {
    const moves = [...folders.values()]
      .flatMap(({ marks }) => marks.map((mark): [Mark, Mark] => [mark, rekey(mark, rules)]))
      .filter(([from, to]) => from.key !== to.key || from.linkKey !== to.linkKey);
    if (moves.length === 0) continue;
    const cabinet = new Cabinet((handles) => store.recall(feed, handles));
    await cabinet.fetch(moves.flat().flatMap(Cabinet.touchedBy));
    for (const [from, to] of moves) {
      cabinet.remove(from);
      cabinet.file(to);
    }
    await store.commit(feed, { state: store.state(feed), folders: cabinet.changes() });
  }
}

/** Forgets the filed marks of entries that were last in the feed before `cutoff`. */
export async function sweep(store: Store, feed: FeedId, cutoff: number): Promise<void> {
  for await (const folders of store.folders(feed)) {
    const changes = new Map<string, Folder | undefined>();
    for (const [handle, folder] of folders) {
      const marks = folder.marks.filter(({ seenAt = 0 }) => seenAt >= cutoff);
      const sharedAt = (folder.sharedAt ?? 0) >= cutoff ? folder.sharedAt : undefined;
      if (marks.length === folder.marks.length && sharedAt === folder.sharedAt) continue;
      changes.set(handle, marks.length > 0 || sharedAt !== undefined ? { marks, sharedAt } : undefined);
    }
    if (changes.size > 0) await store.commit(feed, { state: store.state(feed), folders: changes });
  }
}
