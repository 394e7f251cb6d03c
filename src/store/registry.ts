// Gives feeds and sinks permanent ids, which follow them through a change of name.
import { append } from "../base/collections.ts";
import type { Origin } from "../base/event.ts";
import type { Database } from "./database.ts";
import { type Change, SHARED } from "./tables.ts";

export interface SinkRef {
  name: string;
  /** A digest of the destination. */
  url: string;
}

export interface Registered<Ref> {
  id: number;
  ref: Ref;
  /** It has left the config. */
  retired: boolean;
}

const sameRef = (a: Partial<Origin>, b: Partial<Origin>) =>
  a.name === b.name &&
  a.url === b.url &&
  a.host === b.host &&
  a.index === b.index &&
  a.source === b.source &&
  a.sourcetype === b.sourcetype;

export class Registry<Ref extends Origin | SinkRef> {
  byId = new Map<number, Registered<Ref>>();

  constructor(
    private readonly table: "feed" | "sink",
    private readonly database: Database,
  ) {}

  async load(): Promise<void> {
    const byId = new Map<number, Registered<Ref>>();
    for await (const rows of this.database.scan(this.table, SHARED)) {
      for (const { value } of rows) {
        const registered: Registered<Ref> = this.database.parse(value);
        byId.set(registered.id, registered);
      }
    }
    this.byId = byId;
  }

  named(name: string): Registered<Ref> | undefined {
    return this.byId.values().find(({ ref }) => ref.name === name);
  }

  /** Returns an id for each ref, and the changes to write. */
  claim(refs: Ref[]): { ids: number[]; changes: Change[] } {
    const byName = new Map<string, Registered<Ref>>();
    let lastId = 0;
    for (const known of this.byId.values()) {
      byName.set(known.ref.name, known);
      lastId = Math.max(lastId, known.id);
    }
    const kept = refs.map((ref) => byName.get(ref.name));
    for (const ref of refs) byName.delete(ref.name);

    // Each list is used from its end: those that left just now before those that left earlier, and each in order.
    const vanished = new Map<string, Registered<Ref>[]>();
    const leftOver = [...byName.values()].sort((a, b) => Number(b.retired) - Number(a.retired) || b.id - a.id);
    for (const known of leftOver) append(vanished, known.ref.url, known);

    const changes: Change[] = [];
    const ids = refs.map((ref, index) => {
      const known = kept[index] ?? vanished.get(ref.url)?.pop();
      const id = known?.id ?? ++lastId;
      if (!known || known.retired || !sameRef(known.ref, ref)) changes.push(this.put({ id, ref, retired: false }));
      return id;
    });
    return { ids, changes };
  }

  retireAllBut(ids: Set<number>): Change[] {
    const absent = this.byId.values().filter(({ id, retired }) => !retired && !ids.has(id));
    return [...absent].map((known) => this.put({ ...known, retired: true }));
  }

  copy(): Registry<Ref> {
    return Object.assign(new Registry<Ref>(this.table, this.database), { byId: new Map(this.byId) });
  }

  /** Takes over the other's names, except for these ids, which stay as this node's config has them. */
  adopt({ byId }: Registry<Ref>, ownIds: number[]): void {
    for (const id of ownIds) byId.set(id, this.byId.get(id) as Registered<Ref>);
    this.byId = byId;
  }

  private put(registered: Registered<Ref>): Change {
    this.byId.set(registered.id, registered);
    return { table: this.table, feed: SHARED, key: String(registered.id), value: JSON.stringify(registered) };
  }
}
