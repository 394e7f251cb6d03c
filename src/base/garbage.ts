// Left to itself, the collector lets garbage grow to several times the live heap. These nudges keep memory flat.

/** A backlog is read faster than what was sent is freed. */
const BACKLOG_BYTES = 32_000_000;
/** With many feeds the live heap is large, and a first round reads them all at full speed. */
const DOCUMENTS = 200;
/** What was in flight during a quick collection is freed only by a full one. */
const DOCUMENTS_FOR_FULL = 25 * DOCUMENTS;

export class Garbage {
  private bytes = 0;
  private documents = 0;

  afterBacklog(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes < BACKLOG_BYTES) return;
    this.bytes = 0;
    Bun.gc(true);
  }

  afterDocument(): void {
    if (++this.documents % DOCUMENTS === 0) Bun.gc(this.documents % DOCUMENTS_FOR_FULL === 0);
  }
}

/** Reading a config leaves about its own size behind, and so does the config that it replaces. */
export function collectInReload(): void {
  Bun.gc(true);
}
