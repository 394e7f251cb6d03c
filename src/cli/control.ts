// LevelDB admits one process, so a running feedpipe serves the other commands on a socket in the state folder.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SECOND } from "../base/clock.ts";
import { EXIT, explain, Fatal } from "../base/errors.ts";
import type { Operation } from "../pipeline/operations.ts";

const socketIn = (folder: string) => join(folder, "control.sock");

const STATUS_PATIENCE = 8 * SECOND;

export type Answer = AsyncIterable<string>;

/** Call it only while holding the state. The folder's mode is what keeps other users out. */
export function serveControl(folder: string, perform: (operation: Operation) => AsyncGenerator<string>): () => void {
  const unix = socketIn(folder);
  rmSync(unix, { force: true });
  const server = Bun.serve({
    unix,
    async fetch(request, self) {
      if (request.method !== "POST") return new Response();
      self.timeout(request, 0);
      try {
        const answer = perform((await request.json()) as Operation);
        const first = await answer.next();
        const all = async function* () {
          if (!first.done) yield first.value;
          yield* answer;
        };
        return new Response(all());
      } catch (error) {
        const exitCode = error instanceof Fatal ? error.exitCode : EXIT.failed;
        return Response.json({ message: explain(error), exitCode }, { status: 500 });
      }
    },
  });
  return () => {
    void server.stop(true);
    rmSync(unix, { force: true });
  };
}

export async function isServed(folder: string): Promise<boolean> {
  const unix = socketIn(folder);
  if (!existsSync(unix)) return false;
  // One that accepts and does not answer is busy or stopped, but still there.
  return fetch("http://feedpipe/", { unix, signal: AbortSignal.timeout(2000) }).then(
    () => true,
    (error) => error.name === "TimeoutError",
  );
}

export async function* ask(folder: string, operation: Operation): Answer {
  const request = { unix: socketIn(folder), method: "POST", body: JSON.stringify(operation), timeout: false };
  // The other operations take as long as the rejected list or the feed's memory is.
  const signal = operation.do === "status" ? AbortSignal.timeout(STATUS_PATIENCE) : null;
  const response = await fetch("http://feedpipe/", { ...request, signal }).catch((error) => {
    throw signal?.aborted ? new Error("the daemon does not answer") : error;
  });
  if (!response.ok) {
    const { message, exitCode } = (await response.json()) as Fatal;
    throw new Fatal(message, exitCode);
  }
  if (response.body) yield* response.body.pipeThrough(new TextDecoderStream());
}
