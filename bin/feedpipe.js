#!/usr/bin/env node
// The command that `npm install` provides. It compiles the binary on first use, and then becomes it.
import { spawnSync } from "node:child_process";
import { accessSync, constants, existsSync, renameSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

const root = join(import.meta.dirname, "..");
const require = createRequire(import.meta.url);
const beside = join(root, "dist", "feedpipe");

function binaryPath() {
  try {
    if (!existsSync(beside)) accessSync(root, constants.W_OK);
    return beside;
  } catch {
    const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
    return join(cache, "feedpipe", require("../package.json").version, "feedpipe");
  }
}

/** npm removes the binary beside the package when it replaces that, but not one in the user's cache. */
const isCurrent = (path) =>
  existsSync(path) && (path === beside || statSync(path).mtimeMs > statSync(join(root, "package.json")).ctimeMs);

/** Where npm ran no install script, Bun is still in the package for its platform. */
function findBun() {
  const manifest = require.resolve("bun/package.json");
  const folders = createRequire(manifest).resolve.paths("@oven");
  const platforms = Object.keys(require(manifest).optionalDependencies);
  const candidates = folders.flatMap((folder) => platforms.map((name) => join(folder, name, "bin", "bun")));
  return [join(dirname(manifest), "bin", "bun.exe"), ...candidates].find(
    (path) => existsSync(path) && spawnSync(path, ["--version"]).status === 0,
  );
}

const binary = binaryPath();
if (!isCurrent(binary)) {
  console.error("feedpipe: compiling for this machine, once");
  const unfinished = `${binary}-${process.pid}`;
  const env = { ...process.env, FEEDPIPE_OUTFILE: unfinished };
  const bun = findBun();
  if (!bun) console.error("feedpipe: the bun package has no runtime for this machine");
  if (!bun || spawnSync(bun, ["build.ts"], { cwd: root, env, stdio: ["ignore", 2, 2] }).status !== 0) process.exit(1);
  renameSync(unfinished, binary);
}
process.execve(binary, [binary, ...process.argv.slice(2)], process.env);
