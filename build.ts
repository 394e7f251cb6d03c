// Compiles dist/feedpipe. Usage: npm run build [-- TARGET]
import { join } from "node:path";
import type { BunPlugin } from "bun";

/** Each target's build of LevelDB, in classic-level's `prebuilds` folder. */
const ADDONS: Record<string, string> = {
  "linux-x64": "linux-x64/classic-level.node",
  "linux-arm64": "linux-arm64/classic-level.armv8.node",
  "darwin-x64": "darwin-x64+arm64/classic-level.node",
  "darwin-arm64": "darwin-x64+arm64/classic-level.node",
};

function fail(message: string): never {
  console.error(`build: ${message}`);
  process.exit(1);
}

const here = `${process.platform}-${process.arch}`;
const target = process.argv[2] ?? here;
const addon = ADDONS[target] ?? fail(`cannot build for ${target}; the targets are ${Object.keys(ADDONS).join(", ")}`);
const outfile =
  process.env.FEEDPIPE_OUTFILE ?? join(import.meta.dir, "dist", target === here ? "feedpipe" : `feedpipe-${target}`);

// classic-level looks for its addon on disk at run time. Requiring the file directly puts it into the binary.
const embedLevel: BunPlugin = {
  name: "embed-level",
  setup(build) {
    build.onLoad({ filter: /classic-level[\\/]binding\.js$/ }, () => ({
      contents: `module.exports = require("./prebuilds/${addon}");`,
      loader: "js",
    }));
  },
};

/**
 * feedpipe uses only the connection and the protocol of @platformatic/kafka, whose entry loads everything else too.
 * By path in node_modules: what is bundled in place of a file.
 */
const KAFKA_STAND_INS: Record<string, string> = {
  "@platformatic/kafka/dist/clients/index.js": "",
  "@platformatic/kafka/dist/registries/index.js": "",
  "@platformatic/kafka/dist/apis/admin/index.js": "",
  // Only the clients run the validators that the library compiles as it loads.
  "ajv/dist/2020.js": "export class Ajv2020 { addKeyword() {} compile() {} }",
  // With DEBUG set, it would print each request, the login too.
  "debug/src/index.js": "export default () => () => {};",
  "mnemonist/index.mjs": 'export { default as LRUCache } from "./lru-cache.js";',
  // These two look for files on disk at run time.
  "@platformatic/kafka/dist/protocol/crc32c.js": 'export { crc32c } from "@platformatic/wasm-utils";',
  "@platformatic/wasm-utils/dist/index.js": 'export * from "./bundled.js";',
};

const trimKafka: BunPlugin = {
  name: "trim-kafka",
  setup(build) {
    for (const [path, contents] of Object.entries(KAFKA_STAND_INS))
      build.onLoad({ filter: new RegExp(`/node_modules/${RegExp.escape(path)}$`) }, () => ({ contents, loader: "js" }));
  },
};

// Ahead-of-time code starts sooner and takes less CPU and memory, but Bun makes it only for the machine it runs on.
const mode = target === here ? { aot: true, trim: true } : { target: `bun-${target}` as Bun.Build.CompileTarget };
const result = await Bun.build({
  entrypoints: [join(import.meta.dir, "src/main.ts")],
  format: "esm",
  plugins: [embedLevel, trimKafka],
  throw: false,
  compile: { outfile, execArgv: ["--use-system-ca"], autoloadDotenv: false, autoloadBunfig: false, ...mode },
});
if (!result.success) {
  for (const message of result.logs) if (message.level === "error") console.error(message);
  fail(target === here ? "compiling failed" : `cannot build for ${target}, whose Bun runtime has to be downloaded`);
}
console.error(`built ${outfile} (${Math.round(Bun.file(outfile).size / 1e6)} MB)`);
