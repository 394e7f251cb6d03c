import { afterTest } from "./cleanup.ts";

/** A loopback server that keeps each request, with its body unzipped, and stops with the test. */
export function startServer(answer, options = {}) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    ...options,
    async fetch(request) {
      const bytes = await request.bytes();
      const headers = Object.fromEntries(request.headers);
      const body = Buffer.from(headers["content-encoding"] === "gzip" ? Bun.gunzipSync(bytes) : bytes).toString();
      const { pathname, search } = new URL(request.url);
      const seen = { method: request.method, path: pathname + search, pathname, headers, body };
      requests.push(seen);
      return answer(seen);
    },
  });
  afterTest(() => void server.stop(true));
  return { url: server.url.origin, port: server.port, requests };
}

/** `pages[path]` is a body, or a function from the request to a Response. */
export function startSite(pages = {}, options = {}) {
  const server = startServer((request) => {
    const page = pages[request.path] ?? pages[request.pathname];
    if (page === undefined) return new Response("no such page", { status: 404 });
    return typeof page === "function" ? page(request) : new Response(page);
  }, options);
  return { ...server, pages };
}

export const HEC_TOKEN = "11111111-2222-4333-8444-555555555555";

export const hecReply = (status, code, text, more = {}) => Response.json({ text, code, ...more }, { status });

/** Takes every batch, unless `hec.intercept(request, envelopes)` returns a Response of its own. */
export function startHec(options = {}) {
  const hec = {
    token: HEC_TOKEN,
    intercept: undefined,
    envelopes: [],
    entries: () => hec.envelopes.filter((one) => one.sourcetype !== "feedpipe:health").map((one) => one.event),
    health: () => hec.envelopes.filter((one) => one.sourcetype === "feedpipe:health").map((one) => one.event),
  };
  const server = startServer(async (request) => {
    if (request.headers.authorization !== `Splunk ${hec.token}`) return hecReply(403, 4, "Invalid token");
    if (!request.body) return hecReply(400, 5, "No data");
    const envelopes = jsonLines(request.body);
    const own = await hec.intercept?.(request, envelopes);
    if (own) return own;
    hec.envelopes.push(...envelopes);
    return hecReply(200, 0, "Success");
  }, options);
  const block = (keys = "", name = "splunk") =>
    `[sink.${name}]\ntype = "hec"\nurl = "${server.url}"\ntoken = "${HEC_TOKEN}"\n${keys}\n`;
  return Object.assign(hec, server, { block });
}

export const jsonLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export function unusedPort() {
  const server = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = server;
  server.stop(true);
  return port;
}
