// Drives the compiled binary, which `npm test` builds first.
import { spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterTest, tempFolder } from "./cleanup.ts";
import { jsonLines } from "./servers.ts";

export const ROOT = join(import.meta.dir, "../..");
export const BINARY = join(ROOT, "dist/feedpipe");

/** The result fills in as the process runs, and `exited` resolves to it. It is killed when the test ends. */
export function start(args, env = {}) {
  const child = spawn(BINARY, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  const run = { pid: child.pid, stdout: "", stderr: "", code: undefined, events: () => jsonLines(run.stdout) };
  child.stdout.setEncoding("utf8").on("data", (text) => Object.assign(run, { stdout: run.stdout + text }));
  child.stderr.setEncoding("utf8").on("data", (text) => Object.assign(run, { stderr: run.stderr + text }));
  run.exited = new Promise((resolve) =>
    child.on("close", (code, signal) => resolve(Object.assign(run, { code: code ?? signal }))),
  );
  run.signal = (name) => child.kill(name);
  run.stop = (name = "SIGTERM") => {
    child.kill(name);
    return run.exited;
  };
  afterTest(() => run.stop("SIGKILL"));
  return run;
}

/** A folder with a config file, and the commands that a user would run on it. */
export function project(toml, env = {}) {
  const folder = tempFolder();
  const file = join(folder, "config.toml");
  const write = (name, content) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  };
  write("config.toml", toml);
  const command = (name, ...args) => start([name, file, ...args], env).exited;
  return {
    folder,
    file,
    env,
    write,
    command,
    configure: (next) => write("config.toml", next),
    once: () => start([file, "--once"], env).exited,
    daemon: () => start([file], env),
    status: async () => JSON.parse((await command("status", "--json")).stdout),
  };
}
