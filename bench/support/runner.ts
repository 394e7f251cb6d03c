import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { watchMemory } from "./process.ts";

export const BINARY = join(import.meta.dir, "../../dist/feedpipe");

/** A config in a temporary folder. The folder, and whatever still runs, go when the benchmark ends. */
export function project(toml) {
  const folder = mkdtempSync(join(tmpdir(), "feedpipe-bench-"));
  const file = join(folder, "config.toml");
  const state = join(folder, "config.state");
  writeFileSync(file, `log_level = "error"\n${toml}`);
  const running = new Set();
  process.on("exit", () => {
    for (const child of running) child.kill("SIGKILL");
    rmSync(folder, { recursive: true, force: true });
  });
  return {
    folder,
    /** Runs a command on the config, and gives the seconds that it took. */
    async time(command, ...args) {
      const startedAt = performance.now();
      if ((await Bun.spawn([BINARY, command, file, ...args], { stdout: "ignore" }).exited) !== 0)
        throw new Error(`${command} failed`);
      return secondsSince(startedAt);
    },
    start(...args) {
      // A killed process leaves its unpacked addon in the temporary folder.
      const options = { env: { TMPDIR: folder }, stdout: "ignore", stderr: "inherit" };
      const child = Bun.spawn([BINARY, file, ...args], { ...options, onExit: () => running.delete(child) });
      running.add(child);
      return child;
    },
    /** What a single run costs. It throws unless every event was confirmed. */
    async once() {
      const startedAt = performance.now();
      const child = this.start("--once");
      // The kernel's own maximum for a child starts at its parent's size.
      const peakMemory = watchMemory(child.pid, "VmHWM");
      if ((await child.exited) !== 0) throw new Error(`feedpipe exited with ${child.exitCode}`);
      const { cpuTime } = child.resourceUsage();
      return {
        seconds: +((performance.now() - startedAt) / 1000).toFixed(2),
        "CPU s": +(Number(cpuTime.total) / 1e6).toFixed(2),
        "peak MB": peakMemory(),
      };
    },
    status: () => Bun.spawn([BINARY, "status", file, "--json"]).stdout.json(),
    /** What the running daemon says is queued, or undefined before it answers. */
    async queued() {
      const request = { unix: join(state, "control.sock"), method: "POST", body: '{"do":"status"}' };
      const reply = await fetch("http://feedpipe/", request).catch(() => undefined);
      return (await reply?.json())?.sinks[0]?.queued;
    },
    stateMegabytes() {
      const sizes = readdirSync(state, { recursive: true }).map((name) => statSync(join(state, name)).size);
      return Math.round(sizes.reduce((sum, size) => sum + size, 0) / 1e6);
    },
  };
}

export const secondsSince = (start) => Math.round((performance.now() - start) / 100) / 10;

/** Prints the rows and each target's result, and exits 1 if one is missed. */
export function report(rows, targets) {
  console.table(rows);
  for (const [target, met] of Object.entries(targets)) console.log(`${met ? "met   " : "MISSED"} ${target}`);
  process.exit(Object.values(targets).every(Boolean) ? 0 : 1);
}

export async function until(holds, seconds = 600) {
  const deadline = performance.now() + seconds * 1000;
  while (!(await holds())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${holds}`);
    await Bun.sleep(100);
  }
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
