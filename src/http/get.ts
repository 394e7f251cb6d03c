import { codeOf } from "../base/errors.ts";
import type { HttpClient, HttpRequest, Reply } from "./client.ts";
import { header } from "./headers.ts";

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MAX_REDIRECTS = 10;

export interface Arrival {
  reply: Reply;
  /** Where the redirects ended. */
  url: URL;
}

/** A server may close a pooled connection just as it is used. That says nothing of the feed, so ask once more. */
function wasDropped(error: unknown): boolean {
  return codeOf(error) === "UND_ERR_SOCKET" || codeOf(error) === "ECONNRESET";
}

function redirectTarget(location: string, from: URL): URL {
  // Header bytes arrive as Latin-1, while servers write unescaped locations in UTF-8.
  const target = URL.parse(Buffer.from(location, "latin1").toString(), from.href);
  if (!target) throw new Error("the server redirects to an invalid URL");
  if (!/^https?:$/.test(target.protocol)) throw new Error(`refused a redirect to a ${target.protocol} URL`);
  return target;
}

/** A GET that follows redirects. `credentials` are headers that only the first origin may see. */
export async function get(
  http: HttpClient,
  first: HttpRequest,
  credentials: Record<string, string> | undefined,
  signal: AbortSignal,
): Promise<Arrival> {
  let request = credentials ? { ...first, headers: { ...first.headers, ...credentials } } : first;
  let mayRepeat = true;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; ) {
    let reply: Reply;
    try {
      reply = await http.send(request, signal);
    } catch (error) {
      if (!mayRepeat || !wasDropped(error)) throw error;
      mayRepeat = false;
      continue;
    }
    const location = REDIRECTS.has(reply.status) ? header(reply.headers, "location") : undefined;
    if (!location) return { reply, url: request.url };

    const url = redirectTarget(location, request.url);
    // A host that points at itself leads nowhere new, and may well have both public and private addresses.
    const leaves = url.host !== request.url.host;
    const publicOnly =
      request.publicOnly || (leaves && (await http.within(first, signal, () => http.guard.isPublic(request.url))));
    if (publicOnly) await http.within(first, signal, () => http.guard.refusePrivate(url));
    const headers = url.origin === first.url.origin ? { ...first.headers, ...credentials } : first.headers;
    const network =
      url.hostname === first.url.hostname ? first.network : { ...first.network, tls: first.network.tls?.elsewhere };
    request = { ...first, url, headers, network, publicOnly };
    redirects++;
  }
  throw new Error(`passed the limit of ${MAX_REDIRECTS} redirects`);
}
