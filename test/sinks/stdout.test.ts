import { spawn } from "node:child_process";
import { BINARY, start } from "../support/binary.ts";
import { afterTest } from "../support/cleanup.ts";
import { sinkContract } from "./contract.ts";

/** As `start`, but whoever was to read the output has gone. */
function startWithClosedPipe(args) {
  const child = spawn(BINARY, args, { env: {}, stdio: ["ignore", "pipe", "pipe"] });
  child.stdout.destroy();
  const run = { stderr: "", events: () => [] };
  child.stderr.on("data", (text) => Object.assign(run, { stderr: run.stderr + text }));
  run.exited = new Promise((resolve) => child.on("close", (code) => resolve(Object.assign(run, { code }))));
  run.stop = (signal) => {
    child.kill(signal);
    return run.exited;
  };
  afterTest(() => run.stop("SIGKILL"));
  return run;
}

function harness() {
  const runs = [];
  let launch = start;
  return {
    block: '[sink.out]\ntype = "stdout"',
    arrived: () => runs.flatMap((run) => run.events()),
    down() {
      launch = startWithClosedPipe;
    },
    up() {
      launch = start;
    },
    start(app, args) {
      runs.push(launch([app.file, ...args]));
      return runs.at(-1);
    },
  };
}

sinkContract("stdout", harness, { resumes: false });
