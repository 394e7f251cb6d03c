// One version of a file, held open while it is read.
import { type BigIntStats, statSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";

const CHUNK_BYTES = 64 * 1024;

/** Differs after any write to the file, and if another takes its name. */
export const stampOf = ({ ino, size, mtimeNs, ctimeNs }: BigIntStats) => `${ino} ${size} ${mtimeNs} ${ctimeNs}`;

export function stampAt(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && stampOf(stats);
}

/** The file is not as it was when it settled. */
export class Changed extends Error {}

export class Snapshot {
  private constructor(
    private readonly handle: FileHandle,
    private readonly stats: BigIntStats,
    private readonly signal: AbortSignal,
  ) {}

  static async open(path: string, stamp: string, signal: AbortSignal): Promise<Snapshot> {
    await using onFailure = new AsyncDisposableStack();
    const handle = onFailure.use(await open(path));
    const stats = await handle.stat({ bigint: true });
    if (stampOf(stats) !== stamp) throw new Changed();
    onFailure.move();
    return new Snapshot(handle, stats, signal);
  }

  get size(): number {
    return Number(this.stats.size);
  }

  async *bytes(length = this.size): AsyncGenerator<Buffer> {
    for (let position = 0; position < length; ) {
      this.signal.throwIfAborted();
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, length - position));
      const { bytesRead } = await this.handle.read({ buffer, position });
      if (bytesRead === 0) throw new Changed();
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  /** Of the first `length` bytes. */
  async digest(length = this.size): Promise<string> {
    const hasher = new Bun.CryptoHasher("sha256");
    for await (const bytes of this.bytes(length)) hasher.update(bytes);
    return hasher.digest("hex").slice(0, 32);
  }

  /** A file that was deleted or replaced passes: its content is still there to be read to the end. */
  async checkUnwritten(): Promise<void> {
    const { size, mtimeNs } = await this.handle.stat({ bigint: true });
    if (size !== this.stats.size || mtimeNs !== this.stats.mtimeNs) throw new Changed();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.handle.close();
  }
}
