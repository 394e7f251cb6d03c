import { Level } from "level";
import { codeOf, EXIT, explain, Fatal } from "../base/errors.ts";
import { LevelFolder } from "./level-folder.ts";
import {
  type Address,
  type Change,
  checkFormat,
  damaged,
  type FeedId,
  FORMAT,
  type Row,
  StateHeld,
  type Table,
  type Tables,
} from "./tables.ts";

const ID_DIGITS = 6;
/**
 * Listings sort last. In a round over all feeds, a new file then ends before the listings that are still to be read,
 * and LevelDB compacts a file that look-ups keep passing through.
 */
const tablePrefix = (table: Table) => (table === "listing" ? "~listing/" : `${table}/`);
const feedPrefix = (table: Table, feed: FeedId) =>
  `${tablePrefix(table)}${feed.toString(36).padStart(ID_DIGITS, "0")}/`;
const keyOf = ({ table, feed, key }: Address) => feedPrefix(table, feed) + key;
/** Sorts after every key that starts with the prefix. */
const endOf = (prefix: string) => `${prefix}\x7f`;

const AS_BYTES = { valueEncoding: "buffer" };

/** The state in a folder, for one process at a time. */
export class LevelTables implements Tables {
  private readonly folder: LevelFolder;
  private db: Level<string, string> | undefined;
  private writes = 0;

  constructor(
    readonly location: string,
    private readonly mayCreate: boolean,
  ) {
    this.folder = new LevelFolder(location);
  }

  /** After a failed write, LevelDB confirms later ones and then loses them. Only opening it anew ends that. */
  async open(): Promise<void> {
    await this.db?.close();
    this.db = undefined;
    const exists = this.folder.prepare(this.mayCreate);
    const db = new Level<string, string>(this.folder.database, {
      createIfMissing: !exists,
      // Open tables are mapped into memory; this is the least that LevelDB takes.
      maxOpenFiles: 74,
      cacheSize: 4 << 20,
      writeBufferSize: 8 << 20,
    });
    try {
      await this.folder.guardingLogs(() => db.open());
      checkFormat(Number(db.getSync("format") ?? FORMAT), this.location);
      this.writes = Number(db.getSync("writes") ?? 0);
      this.folder.checkWrites(this.writes);
      if (this.writes === 0) await db.put("format", String(FORMAT), { sync: true });
      // Also now, since a process that is killed never closes.
      this.folder.seal(this.writes);
      this.db = db;
    } catch (error) {
      await db.close();
      throw this.classify(error);
    }
  }

  async get(addresses: Address[]): Promise<(Buffer | undefined)[]> {
    try {
      return addresses.map((address) => this.opened().getSync<string, Buffer>(keyOf(address), AS_BYTES));
    } catch (error) {
      throw this.classify(error);
    }
  }

  async scan(table: Table, feed: FeedId | undefined, after: Address | undefined): Promise<Row[]> {
    const prefix = feed === undefined ? tablePrefix(table) : feedPrefix(table, feed);
    const start = after ? { gt: keyOf(after) } : { gte: prefix };
    const iterator = this.opened().iterator({ ...start, lt: endOf(prefix), highWaterMarkBytes: 1 << 20 });
    const idStart = tablePrefix(table).length;
    try {
      return (await iterator.nextv(1000)).map(([key, value]) => ({
        table,
        feed: Number.parseInt(key.slice(idStart, idStart + ID_DIGITS), 36),
        key: key.slice(idStart + ID_DIGITS + 1),
        value,
      }));
    } catch (error) {
      throw this.classify(error);
    } finally {
      await iterator.close();
    }
  }

  async write(changes: Change[]): Promise<void> {
    const batch = this.opened().batch();
    for (const change of changes) {
      const { value } = change;
      if (value === undefined) batch.del(keyOf(change));
      else if (typeof value === "string") batch.put(keyOf(change), value);
      else batch.put<string, Buffer>(keyOf(change), value, AS_BYTES);
    }
    try {
      await batch.put("writes", String(this.writes + 1)).write({ sync: true });
    } catch (error) {
      throw this.classify(error);
    }
    this.writes++;
  }

  async shrink(): Promise<void> {
    // The `level` package's types leave out what browsers lack.
    const db = this.opened() as unknown as { compactRange(start: string, end: string): Promise<void> };
    await db.compactRange("chunk/", endOf("chunk/"));
  }

  async close(): Promise<void> {
    if (!this.db) return;
    await this.db.close();
    this.db = undefined;
    this.folder.seal(this.writes);
    this.folder.returnToOwner();
  }

  private opened(): Level<string, string> {
    if (!this.db) throw new Error("the state is closed");
    return this.db;
  }

  private classify(error: unknown): unknown {
    if (error instanceof Fatal) return error;
    const cause = (error as Error).cause ?? error;
    const reason = explain(cause);
    if (codeOf(cause) === "LEVEL_LOCKED") return new StateHeld(this.location);
    if (codeOf(cause) === "LEVEL_CORRUPTION" || /no such file/i.test(reason)) return damaged(this.location, reason);
    if (/permission denied|read-only file/i.test(reason)) {
      return new Fatal(`cannot use ${this.location} for the state: ${reason}`, EXIT.config);
    }
    return cause;
  }
}
