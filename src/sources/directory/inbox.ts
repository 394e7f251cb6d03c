// One poll of a folder: each file settles, is committed a page at a time, and is moved.
import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { sleep } from "../../base/clock.ts";
import { codeOf, explain } from "../../base/errors.ts";
import { checkWritable } from "../../base/files.ts";
import type { Page, Poll, Source, SourceContext } from "../source.ts";
import { type Arrival, Arrivals } from "./arrivals.ts";
import type { DirectorySettings } from "./keys.ts";
import { moveInto } from "./move.ts";
import { asFailed, type FilePage, type Progress, pagesOf, startOf } from "./pages.ts";
import { Changed, Snapshot, stampAt } from "./snapshot.ts";

/** How often one poll waits for a file that keeps changing. */
const TRIES = 3;

export class Inbox implements Source {
  private readonly folder: string;
  private readonly destinations: Record<"done" | "failed", string>;
  private readonly arrivals: Arrivals;
  /** By name. Its values are the cursor. */
  private begun = new Map<string, Progress>();

  constructor(
    private readonly settings: DirectorySettings,
    private readonly context: SourceContext,
  ) {
    this.folder = context.address.url;
    this.destinations = {
      done: resolve(context.folder, settings.done ?? join(this.folder, ".done")),
      failed: resolve(context.folder, settings.failed ?? join(this.folder, ".failed")),
    };
    const warn = (message: string, name: string) => this.log("warn", message, name);
    this.arrivals = new Arrivals(this.folder, settings.pattern, context.clock, warn);
  }

  async poll(poll: Poll): Promise<Page> {
    let waiting = await this.arrivals.list();
    this.checkFolders();
    this.resume((poll.cursor as Progress[] | undefined) ?? []);
    const isIdle = waiting.length === 0;
    for (let tries = 1; waiting.length > 0; tries++) {
      const changed = new Set<string>();
      for (const arrival of waiting) {
        await this.take(arrival, poll).catch((error) => {
          if (!(error instanceof Changed)) throw error;
          changed.add(arrival.name);
        });
      }
      if (changed.size === 0) break;
      if (tries === TRIES || poll.dryRun) {
        for (const name of changed) this.log("info", "a file is still changing, and is left for the next poll", name);
        break;
      }
      waiting = (await this.arrivals.list()).filter(({ name }) => changed.has(name));
    }
    return { items: isIdle ? undefined : [], cursor: [...this.begun.values()] };
  }

  /** Having this keeps the source between polls, and with it how long each file has stood still. */
  async close(): Promise<void> {}

  /** A file that could not be moved would be sent and then block the rest, so this fails first. */
  private checkFolders(): void {
    checkWritable(this.folder);
    for (const [key, path] of Object.entries(this.destinations)) {
      checkWritable(path);
      if (existsSync(path) && realpathSync(path) === realpathSync(this.folder))
        throw new Error(`${key} is the folder that is read, so each file would be sent again and again`);
    }
  }

  private resume(cursor: Progress[]): void {
    this.begun = new Map();
    for (const progress of cursor) {
      const { name, outcome, row } = progress;
      if (stampAt(join(this.folder, name))) this.begun.set(name, progress);
      else if (!outcome) this.log("warn", "a file was taken away before all its rows were read", name, { row });
    }
  }

  private async take(arrival: Arrival, poll: Poll): Promise<void> {
    const { name, stamp, stillSince } = arrival;
    const { clock } = this.context;
    const path = join(this.folder, name);
    const unsettled = stillSince + this.settings.settle - clock.now();
    if (unsettled > 0 && !poll.dryRun) await sleep(clock, unsettled, poll.signal);
    poll.signal.throwIfAborted();
    if (stampAt(path) !== stamp) throw new Changed();

    for await (const { items, title, progress } of this.read(path, arrival, poll.signal)) {
      this.begun.set(name, progress);
      await poll.commit({ items, title, cursor: [...this.begun.values()] });
    }
    if (poll.dryRun) return;
    const { outcome = "done", reason, row } = this.begun.get(name) as Progress;
    const folder = this.destinations[outcome];
    const target = await moveInto(folder, path, stamp, clock.now()).catch((cause) => {
      throw cause instanceof Changed ? cause : new Error(`cannot move ${name} to ${folder}`, { cause });
    });
    this.begun.delete(name);
    if (outcome === "done") this.log("info", "a file is done", name, { last_row: row, moved_to: target });
    else this.log("warn", "a file is unreadable", name, { reason, moved_to: target });
  }

  /** Yields nothing for a file that only has to be moved. */
  private async *read(path: string, { name, stamp }: Arrival, signal: AbortSignal): AsyncGenerator<FilePage> {
    const earlier = this.begun.get(name);
    try {
      await using file = await Snapshot.open(path, stamp, signal);
      const start = await startOf(name, file, earlier);
      if (start.outcome) return;
      if (earlier?.row && start.row === 0)
        this.log("warn", "a file changed after some of it was sent, and is read from its start", name);
      const note = (message: string) => this.log("info", message, name);
      const input = { size: file.size, bytes: () => file.bytes(), settings: this.settings, note };
      for await (const page of pagesOf(input, start)) {
        await file.checkUnwritten();
        yield page;
      }
    } catch (error) {
      if (codeOf(error) === "ENOENT" || stampAt(path) !== stamp) throw new Changed();
      if (codeOf(error) !== "EACCES") throw new Error(`cannot read ${name}`, { cause: error });
      if (earlier?.outcome) return;
      const progress = earlier ?? { name, digest: stamp, size: 0, row: 0 };
      yield asFailed({ items: [], title: undefined, progress }, explain(error));
    }
  }

  private log(
    level: "info" | "warn",
    message: string,
    file: string,
    more?: Record<string, string | number | undefined>,
  ) {
    this.context.log[level](message, { feed: this.context.name, file, ...more });
  }
}
