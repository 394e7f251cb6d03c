// Reads one file into bounded pages, from where an earlier poll left off.
import type { Item } from "../entry.ts";
import { readRows } from "./formats.ts";
import { type Input, type Row, Unreadable } from "./row.ts";
import type { Snapshot } from "./snapshot.ts";

const PAGE = { rows: 2000, bytes: 1_000_000 };

/** How far a file has come. It is kept in the cursor until the file has left the folder. */
export interface Progress {
  name: string;
  digest: string;
  size: number;
  /** The last one that is committed. */
  row: number;
  /** Set with the last page. Only the move is left to do. */
  outcome?: "done" | "failed";
  reason?: string;
}

export interface FilePage {
  items: Item[];
  title: string | undefined;
  progress: Progress;
}

function itemOf({ name, digest }: Progress, { number, entry }: Row): Item {
  entry.position = { file: name, row: number };
  if (entry.problem) entry.problem = `${name}, row ${number}: ${entry.problem}`;
  return { raw: `${name}\0${digest}\0${number}`, read: () => entry };
}

/** Adds an item for the rejected list, which keeps the reason where a log line would scroll away. */
export function asFailed({ items, title, progress }: FilePage, cause: string): FilePage {
  const { name, digest, row } = progress;
  const reason = row > 0 ? `${cause}; the rows up to ${row} were read` : cause;
  const entry = { position: { file: name }, problem: `${name}: ${reason}` };
  const item = { raw: `${name}\0${digest}`, read: () => entry };
  return { items: [...items, item], title, progress: { ...progress, outcome: "failed", reason } };
}

/** Goes on from `earlier` if the file is the same or has only grown. Anything else is a new file. */
export async function startOf(name: string, file: Snapshot, earlier: Progress | undefined): Promise<Progress> {
  const { size } = file;
  const digest = await file.digest();
  if (earlier?.digest === digest) return earlier;
  // A file's last row may have been half written, and comes only with the outcome.
  const hasGrown =
    earlier && !earlier.outcome && size > earlier.size && (await file.digest(earlier.size)) === earlier.digest;
  return { name, digest, size, row: hasGrown ? earlier.row : 0 };
}

/** The last page has an outcome, and holds the last row. */
export async function* pagesOf(input: Input, start: Progress): AsyncGenerator<FilePage> {
  let items: Item[] = [];
  let bytes = 0;
  let last: Row | undefined;
  const page = (outcome?: "done"): FilePage => ({
    items,
    title: last?.feedTitle,
    progress: { ...start, row: last?.number ?? start.row, outcome },
  });
  try {
    for await (const rows of readRows(start.name, input)) {
      for (const row of rows) {
        if (row.number <= start.row) continue;
        if (items.length >= PAGE.rows || bytes >= PAGE.bytes) {
          yield page();
          [items, bytes] = [[], 0];
        }
        items.push(itemOf(start, row));
        bytes += row.size;
        last = row;
      }
    }
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return yield asFailed(page(), error.message);
  }
  yield page("done");
}
