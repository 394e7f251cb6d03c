// For a container's health check, in an image that has no HTTP client.
import { SECOND } from "../base/clock.ts";
import { EXIT, Fatal } from "../base/errors.ts";
import { writeOut } from "../base/stdout.ts";
import { findListener, findState } from "../config/load.ts";
import type { Status } from "../pipeline/status.ts";
import { isServed } from "./control.ts";
import { services } from "./services.ts";
import { operateForJson } from "./state.ts";

const PATIENCE = 10 * SECOND;

async function askListener({ hostname, port }: { hostname: string; port: number }): Promise<void> {
  const host = hostname === "0.0.0.0" ? "127.0.0.1" : hostname === "::" ? "::1" : hostname;
  const url = new URL(`http://${host.includes(":") ? `[${host}]` : host}:${port}/healthz`);
  const network = { tls: undefined, proxy: false } as const;
  const limits = { maxSize: 100_000, timeout: PATIENCE, startedAt: services.clock.now() };
  const reply = await services.http.send(
    { url, method: "GET", headers: {}, network, ...limits },
    new AbortController().signal,
  );
  if (reply.status !== 200) throw new Error(reply.body.toString().trim());
}

async function askControlSocket(file: string): Promise<void> {
  const state = findState(file);
  if (state.url) throw new Fatal("with state_url, health needs listen to be set", EXIT.config);
  if (!(await isServed(state.folder))) throw new Error("the daemon is not running");
  const { error } = await operateForJson<Status>(state, { do: "status" });
  if (error) throw new Error(error);
}

export async function health(file: string): Promise<number> {
  const listener = findListener(file);
  await (listener ? askListener(listener) : askControlSocket(file));
  await writeOut("ok\n");
  return EXIT.done;
}
