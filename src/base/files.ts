import { accessSync, constants, existsSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";

/** A new or moved file survives a power cut only once its folder is synced. */
export async function syncFolder(path: string): Promise<void> {
  await using folder = await open(path, "r");
  await folder.sync();
}

/** Throws unless the path can be written to, or else created. It creates nothing. */
export function checkWritable(path: string): void {
  let existing = path;
  while (!existsSync(existing)) existing = dirname(existing);
  accessSync(existing, constants.W_OK);
}
