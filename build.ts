// Compiles dist/feedpipe. Usage: npm run build [-- TARGET]
import { join } from "node:path";
import { AHEAD_OF_TIME } from "./build/ahead-of-time.ts";
import { standIns } from "./build/stand-ins.ts";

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

// Bun compiles ahead of time only for the machine it runs on.
const mode = target === here ? AHEAD_OF_TIME : { target: `bun-${target}` as Bun.Build.CompileTarget };
const { plugin, unused } = standIns(addon);
const result = await Bun.build({
  entrypoints: [join(import.meta.dir, "src/main.ts")],
  format: "esm",
  plugins: [plugin],
  throw: false,
  compile: { outfile, execArgv: ["--use-system-ca"], autoloadDotenv: false, autoloadBunfig: false, ...mode },
});
if (!result.success) {
  for (const message of result.logs) if (message.level === "error") console.error(message);
  fail(target === here ? "compiling failed" : `cannot build for ${target}, whose Bun runtime has to be downloaded`);
}
if (unused.size > 0) {
  await Bun.file(outfile).delete();
  fail(`build/stand-ins.ts names files that are no longer loaded: ${[...unused].join(", ")}`);
}
console.error(`built ${outfile} (${Math.round(Bun.file(outfile).size / 1e6)} MB)`);
