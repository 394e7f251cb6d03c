// LevelDB answers most damage by quietly starting over or skipping data. These checks make it an error.
import * as fs from "node:fs";
import { join } from "node:path";
import { codeOf, EXIT, explain, Fatal } from "../base/errors.ts";
import { checkFormat, damaged, FORMAT, noState } from "./tables.ts";

const isLog = (name: string) => /^\d+\.log$/.test(name);

export class LevelFolder {
  /** LevelDB gets a folder of its own, since it deletes files whose names look like its own. */
  readonly database: string;
  private readonly sealFile: string;
  private readonly damageNote: string;
  private readonly movedNote: string;

  constructor(readonly path: string) {
    this.database = join(path, "level");
    this.sealFile = join(path, "seal.json");
    this.damageNote = join(path, "DAMAGED");
    this.movedNote = join(path, "MOVED");
  }

  /** Whether it holds a state that has not been migrated. */
  isInUse(): boolean {
    return fs.existsSync(join(this.database, "CURRENT")) && !fs.existsSync(this.movedNote);
  }

  /** Using it again would send its queued events, and all entries since, a second time. */
  markMoved(destination: string): void {
    fs.writeFileSync(this.movedNote, destination, { flush: true });
  }

  /** Returns whether there is a database already. */
  prepare(mayCreate: boolean): boolean {
    let names: string[];
    try {
      if (mayCreate) fs.mkdirSync(this.database, { recursive: true, mode: 0o700 });
      names = fs.readdirSync(this.database);
    } catch (error) {
      if (codeOf(error) === "ENOSPC" || codeOf(error) === "EDQUOT") throw error;
      if (codeOf(error) === "ENOENT" && !mayCreate) throw noState(this.path);
      throw new Fatal(`cannot use ${this.path} for the state: ${explain(error)}`, EXIT.config);
    }
    checkFormat(this.readSeal()?.format ?? FORMAT, this.path);
    if (fs.existsSync(this.movedNote)) {
      const destination = fs.readFileSync(this.movedNote, "utf8");
      throw new Fatal(`the state in ${this.path} has moved to ${destination}; set state_url`, EXIT.config);
    }
    if (fs.existsSync(this.damageNote)) throw this.skippedData();
    const wasUsed = this.readSeal() !== undefined || names.some((name) => isLog(name) || name.endsWith(".ldb"));
    if (wasUsed && !names.includes("CURRENT")) throw damaged(this.path, "the file level/CURRENT is missing");
    if (wasUsed && !names.some(isLog)) throw damaged(this.path, "its write log, level/*.log, is missing");
    if (names.includes("CURRENT")) return true;
    if (!mayCreate) throw noState(this.path);
    fs.chmodSync(this.path, 0o700);
    return false;
  }

  /** Opening replays the write logs and deletes them, skipping what is damaged and saying so only in LevelDB's own log. */
  async guardingLogs(open: () => Promise<void>): Promise<void> {
    const kept = join(this.path, `kept-${process.pid}`);
    const logs = fs.readdirSync(this.database).filter(isLog);
    fs.mkdirSync(kept, { recursive: true });
    try {
      for (const name of logs) this.keep(name, kept);
      await open();
      const skipped = /^.*dropping \d+ bytes.*$/m.exec(fs.readFileSync(join(this.database, "LOG"), "utf8"));
      if (!skipped) return this.removeKept();
      fs.writeFileSync(this.damageNote, `${skipped[0]}\n`);
      fs.renameSync(kept, join(this.path, `damaged-logs-${Date.now()}`));
      throw this.skippedData();
    } finally {
      fs.rmSync(kept, { recursive: true, force: true });
    }
  }

  /** The database must have come at least as far as when it was last sealed. */
  checkWrites(writes: number): void {
    if (writes < (this.readSeal()?.writes ?? 0)) throw damaged(this.path, "its latest writes are missing");
  }

  seal(writes: number): void {
    try {
      fs.writeFileSync(`${this.sealFile}.new`, JSON.stringify({ format: FORMAT, writes }));
      fs.renameSync(`${this.sealFile}.new`, this.sealFile);
    } catch {
      // On a full disk the earlier seal stays, and is still true.
    }
  }

  /** When root looks into a service's state, the files that LevelDB makes must stay the service's. */
  returnToOwner(): void {
    const { uid, gid } = fs.statSync(this.path);
    if (process.getuid?.() !== 0 || uid === 0) return;
    for (const folder of [this.path, this.database]) {
      if (!fs.lstatSync(folder === this.path ? fs.realpathSync(folder) : folder).isDirectory()) continue;
      for (const name of fs.readdirSync(folder)) fs.lchownSync(join(folder, name), uid, gid);
    }
  }

  private keep(name: string, kept: string): void {
    try {
      fs.linkSync(join(this.database, name), join(kept, name));
    } catch {
      // Some file systems have no hard links. Damage is still reported there, without the copy.
    }
  }

  /** A process that was killed while it opened the state leaves its copies behind. */
  private removeKept(): void {
    for (const name of fs.readdirSync(this.path).filter((one) => /^kept-\d+$/.test(one))) {
      try {
        fs.rmSync(join(this.path, name), { recursive: true, force: true });
      } catch {
        // Another user's, or in use by a process that is about to meet the lock.
      }
    }
  }

  private readSeal(): { format: number; writes: number } | undefined {
    try {
      return JSON.parse(fs.readFileSync(this.sealFile, "utf8"));
    } catch {
      // It is not synced, so a power cut may leave it empty. It only adds a check.
      return undefined;
    }
  }

  private skippedData(): Fatal {
    return damaged(
      this.path,
      `part of a write log was unreadable, so entries may be lost or repeated (to go on with the rest, delete ${this.damageNote} and ${this.sealFile})`,
    );
  }
}
