import { startServer } from "../support/servers.ts";

function decode({ kvlistValue, arrayValue, ...scalar }) {
  if (kvlistValue) return Object.fromEntries(kvlistValue.values.map(({ key, value }) => [key, decode(value)]));
  return arrayValue ? arrayValue.values.map(decode) : (Object.values(scalar)[0] ?? null);
}

/** An OTLP/HTTP receiver that takes every batch, unless `intercept(request)` returns a Response. */
export function startCollector() {
  const records = [];
  const collector = startServer((request) => {
    const own = collector.intercept?.(request);
    if (own) return own;
    const scopes = JSON.parse(request.body).resourceLogs.flatMap(({ scopeLogs }) => scopeLogs);
    records.push(...scopes.flatMap(({ logRecords }) => logRecords));
    return Response.json({ partialSuccess: {} });
  });
  return Object.assign(collector, {
    records,
    entries: () => records.filter(({ eventName }) => eventName === "feedpipe.entry").map(({ body }) => decode(body)),
    block: (keys = "") => `[sink.out]\ntype = "otlp"\nurl = "${collector.url}"\n${keys}\n`,
  });
}
