// Which files are in the folder, and since when each has stood still.
import type { BigIntStats } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Clock, HOUR } from "../../base/clock.ts";
import { codeOf } from "../../base/errors.ts";
import { stampOf } from "./snapshot.ts";

/** Dotfiles, Office's lock files, and what uploads are called until they are complete. */
const NEVER_READ = /^\.|^~\$|\.(?:tmp|part|partial|filepart|crdownload)$/i;
/** `export > a.csv` leaves the file empty for as long as the program thinks. */
const EMPTY_FILE_WAITS = HOUR;

export interface Arrival {
  name: string;
  stamp: string;
  modified: number;
  /** By our own clock, since a file server's may be off by more than `settle`. */
  stillSince: number;
}

export class Arrivals {
  private readonly glob: Bun.Glob;
  private known = new Map<string, Arrival>();
  private readonly complainedOf = new Set<string>();

  constructor(
    private readonly folder: string,
    pattern: string,
    private readonly clock: Clock,
    private readonly warn: (message: string, name: string) => void,
  ) {
    this.glob = new Bun.Glob(pattern.toLowerCase());
  }

  /** The files to read, oldest first. */
  async list(): Promise<Arrival[]> {
    const names = await readdir(this.folder).catch((error) => {
      if (codeOf(error) === "ENOENT") throw new Error(`there is no folder ${this.folder}`);
      throw codeOf(error) === "ENOTDIR" ? new Error(`${this.folder} is not a folder`) : error;
    });
    const found = new Map<string, Arrival>();
    for (const name of names.filter((one) => !NEVER_READ.test(one) && this.glob.match(one.toLowerCase()))) {
      const stats = await this.statsOf(name);
      if (!stats?.isFile()) continue;
      const [stamp, modified, now] = [stampOf(stats), Number(stats.mtimeMs), this.clock.now()];
      if (stats.size === 0n && now - modified < EMPTY_FILE_WAITS) {
        this.complain("an empty file is left for an hour, in case its writer has yet to start", name);
        continue;
      }
      const before = this.known.get(name);
      const stillSince = before?.stamp === stamp ? Math.min(before.stillSince, now) : now;
      found.set(name, { name, stamp, modified, stillSince });
    }
    this.known = found;
    for (const name of this.complainedOf.difference(new Set(names))) this.complainedOf.delete(name);
    return [...found.values()].sort((a, b) => a.modified - b.modified || (a.name < b.name ? -1 : 1));
  }

  private statsOf(name: string): Promise<BigIntStats | undefined> {
    return stat(join(this.folder, name), { bigint: true }).catch((error) => {
      if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ELOOP") throw error;
      this.complain("a file is not read: it has gone, it is a broken link, or its name is not UTF-8", name);
      return undefined;
    });
  }

  private complain(message: string, name: string): void {
    if (!this.complainedOf.has(name)) this.warn(message, name);
    this.complainedOf.add(name);
  }
}
