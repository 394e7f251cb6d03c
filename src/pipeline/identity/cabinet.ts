import type { Folder, Mark } from "../../store/state.ts";
import { handlesOf, markId } from "./keys.ts";

export type Recall = (handles: string[]) => Promise<(Folder | undefined)[]>;

interface OpenFolder {
  marks: Map<string, Mark>;
  sharedAt: number | undefined;
}

/** The folders that one page needs, and its changes to them. Only `fetch` does I/O. */
export class Cabinet {
  private readonly open = new Map<string, OpenFolder | undefined>();
  private readonly changed = new Set<string>();

  /** Without `recall`, nothing has been filed yet. */
  constructor(private readonly recall: Recall | undefined) {}

  async fetch(handles: Iterable<string>): Promise<void> {
    if (!this.recall) return;
    const wanted = [...new Set(handles)].filter((handle) => !this.open.has(handle));
    if (wanted.length === 0) return;
    const folders = await this.recall(wanted);
    wanted.forEach((handle, index) => {
      const folder = folders[index];
      const marks = folder && new Map(folder.marks.map((mark) => [markId(mark), mark]));
      this.open.set(handle, marks && { marks, sharedAt: folder.sharedAt });
    });
  }

  /** The handles to fetch before filing or removing this mark. */
  static touchedBy(mark: Mark): string[] {
    return mark.shared ? [mark.key, ...handlesOf(mark)] : handlesOf(mark);
  }

  marks(): Mark[] {
    return [...this.open.values()].flatMap((folder) => (folder ? [...folder.marks.values()] : []));
  }

  isShared(key: string): boolean {
    return this.open.get(key)?.sharedAt !== undefined;
  }

  file(mark: Mark): void {
    for (const handle of handlesOf(mark)) this.edit(handle).marks.set(markId(mark), mark);
    if (!mark.shared) return;
    const folder = this.edit(mark.key);
    folder.sharedAt = Math.max(folder.sharedAt ?? 0, mark.seenAt ?? 0);
  }

  remove(mark: Mark): void {
    for (const handle of handlesOf(mark)) this.edit(handle).marks.delete(markId(mark));
  }

  changes(): Map<string, Folder | undefined> {
    const changes = new Map<string, Folder | undefined>();
    for (const handle of this.changed) {
      const { marks, sharedAt } = this.edit(handle);
      changes.set(
        handle,
        marks.size > 0 || sharedAt !== undefined ? { marks: [...marks.values()], sharedAt } : undefined,
      );
    }
    return changes;
  }

  private edit(handle: string): OpenFolder {
    this.changed.add(handle);
    const folder = this.open.get(handle) ?? { marks: new Map(), sharedAt: undefined };
    this.open.set(handle, folder);
    return folder;
  }
}
