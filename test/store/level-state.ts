import { LevelTables } from "../../src/store/level.ts";
import { tempFolder } from "../support/cleanup.ts";

/** Makes an empty state, and returns a factory of Tables for it. */
export function levelState() {
  const folder = tempFolder();
  return () => new LevelTables(folder, true);
}
