// Files that are dropped into a folder, a row at a time.
import { defineSource } from "../source.ts";
import { directoryKeys } from "./keys.ts";

export const directorySource = defineSource(directoryKeys, {
  type: "directory",
  memory: "none",
  newestFirst: false,
  consumes: true,
  schemes: ["file"],
  open: async (settings, context) => new (await import("./inbox.ts")).Inbox(settings, context),
});
