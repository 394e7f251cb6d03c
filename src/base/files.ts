import { open } from "node:fs/promises";

/** A new or moved file survives a power cut only once its folder is synced. */
export async function syncFolder(path: string): Promise<void> {
  await using folder = await open(path, "r");
  await folder.sync();
}
