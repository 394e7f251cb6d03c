// Writes config.schema.json and the tables in docs/configuration.md from the zod schemas.
// With --check it only fails if they are stale.
import { join } from "node:path";
import * as z from "zod";
import { table, tls } from "../src/base/keys.ts";
import { topKeys } from "../src/config/config.ts";
import { defaultsSchema } from "../src/config/feeds.ts";
import { SINK_TYPES } from "../src/sinks/index.ts";
import { sinkKeys } from "../src/sinks/sink.ts";
import { SOURCE_TYPES } from "../src/sources/index.ts";
import { feedKeys } from "../src/sources/source.ts";

const toJsonSchema = (schema: z.ZodType) =>
  z.toJSONSchema(schema, {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
    // zod leaves out the default of a value that is transformed, though ours are written as users write them.
    override({ zodSchema, jsonSchema }) {
      if (zodSchema instanceof z.ZodDefault) jsonSchema.default = zodSchema.def.defaultValue;
    },
  });

/** A key may come from `[defaults]`, `type` too, so a feed requires none. */
const feedSchema = (type: (typeof SOURCE_TYPES)[number]) =>
  table({ type: z.literal(type.type), ...feedKeys, ...type.keys }).partial();

const fileSchema = table({
  ...topKeys,
  defaults: defaultsSchema().optional(),
  feed: z.array(z.union(SOURCE_TYPES.map(feedSchema))),
  sink: z.record(z.string(), z.union(SINK_TYPES.map(({ schema }) => schema))).optional(),
}).meta({ title: "feedpipe configuration" });

/** Keys that an earlier table of the same section describes in the same words are only named. */
function keyTable(keys: z.ZodRawShape, described = new Set<unknown>()): string {
  const { properties = {}, required = [] } = toJsonSchema(z.object(keys));
  const fresh = Object.keys(keys).filter((key) => !described.has(keys[key]));
  const repeated = Object.keys(keys).filter((key) => !fresh.includes(key));
  for (const schema of Object.values(keys)) described.add(schema);
  const rows = fresh.map((key) => {
    const { default: fallback, description } = properties[key] as { default?: unknown; description?: string };
    if (!description) throw new Error(`the key ${key} has no description`);
    const shown = fallback === undefined ? "" : `\`${JSON.stringify(fallback)}\``;
    return `| \`${key}\` | ${required.includes(key) ? "required" : shown} | ${description} |`;
  });
  const parts = [
    rows.length > 0 && ["| Key | Default | Meaning |", "|---|---|---|", ...rows].join("\n"),
    repeated.length > 0 && `As above: ${repeated.map((key) => `\`${key}\``).join(", ")}.`,
  ];
  return parts.filter(Boolean).join("\n\n") || "No keys of its own.";
}

function section(title: string, common: z.ZodRawShape, types: { type: string; keys: z.ZodRawShape }[]): string[] {
  const described = new Set<unknown>();
  return [
    title,
    keyTable(common),
    ...types.flatMap(({ type, keys }) => [`### \`type = "${type}"\``, keyTable(keys, described)]),
  ];
}

const MARKER = "<!-- Written by `npm run reference` from here on. -->";
const reference = [
  MARKER,
  "## Top level",
  keyTable(topKeys),
  ...section("## `[[feed]]`", feedKeys, SOURCE_TYPES),
  ...section("## `[sink.NAME]`", sinkKeys, SINK_TYPES),
  "## `tls`",
  keyTable(tls.unwrap().shape),
].join("\n\n");

const fileAt = (path: string) => Bun.file(join(import.meta.dir, "..", path));
const [introduction] = (await fileAt("docs/configuration.md").text()).split(MARKER);
const outputs = {
  "config.schema.json": `${JSON.stringify(toJsonSchema(fileSchema), null, 1)}\n`,
  "docs/configuration.md": `${introduction}${reference}\n`,
};
for (const [path, content] of Object.entries(outputs)) {
  if (!process.argv.includes("--check")) await fileAt(path).write(content);
  else if ((await fileAt(path).text()) !== content) {
    console.error(`${path} is stale; run npm run reference`);
    process.exitCode = 1;
  }
}
