import { EXIT, explain, Fatal } from "../base/errors.ts";
import type { TopSettings } from "../config/config.ts";

/** Each returns what is wrong, if anything. */
export interface Probes {
  healthz(): string | undefined;
  readyz(): string | undefined;
  /** Undefined until the state is open. */
  metrics(): Promise<{ contentType: string; metrics(): Promise<string> } | undefined>;
}

const verdict = (problem: string | undefined) => new Response(`${problem ?? "ok"}\n`, { status: problem ? 503 : 200 });

async function answer(request: Request, probes: Probes): Promise<Response> {
  if (request.method !== "GET" && request.method !== "HEAD") {
    return new Response("read-only\n", { status: 405, headers: { allow: "GET, HEAD" } });
  }
  switch (URL.parse(request.url, "http://feedpipe")?.pathname) {
    case "/healthz":
      return verdict(probes.healthz());
    case "/readyz":
      return verdict(probes.readyz());
    case "/metrics": {
      const registry = await probes.metrics();
      if (!registry) return verdict("starting");
      return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
    }
    default:
      return new Response("try /metrics, /healthz or /readyz\n", { status: 404 });
  }
}

/** Returns what stops it. */
export function listen(address: TopSettings["listen"], probes: Probes): () => void {
  if (!address) return () => {};
  try {
    const server = Bun.serve({
      ...address,
      development: false,
      maxRequestBodySize: 1024,
      fetch: (request) => answer(request, probes),
    });
    return () => void server.stop(true);
  } catch (error) {
    throw new Fatal(`cannot listen on ${address.hostname}:${address.port}: ${explain(error)}`, EXIT.later);
  }
}
