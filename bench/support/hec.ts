const ENTRY = /"event_id":"([^"]+)".*?"title":"entry (\d+)"/g;

/** A HEC that counts entries by number. With `ackAfter`, a batch counts only once its ack is confirmed. */
export function startHec({ answerAfter = 0, ackAfter = undefined, tls = undefined } = {}) {
  const idOf = new Map();
  const pending = new Map();
  let ackIds = 0;
  const hec = { down: false, repeats: 0, changedIds: 0, distinct: () => idOf.size };

  function count(body) {
    for (const [, id, number] of body.matchAll(ENTRY)) {
      const [known, digest] = [idOf.get(Number(number)), Bun.hash.crc32(id)];
      if (known === undefined) idOf.set(Number(number), digest);
      else if (known === digest) hec.repeats++;
      else hec.changedIds++;
    }
  }

  function confirm(id) {
    const batch = pending.get(id);
    if (!batch || batch.due > performance.now()) return false;
    count(batch.body);
    return pending.delete(id);
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    async fetch(request) {
      const bytes = await request.bytes();
      if (hec.down) return Response.json({ text: "Server is busy", code: 9 }, { status: 503 });
      if (answerAfter) await Bun.sleep(answerAfter);
      const body = Buffer.from(request.headers.has("content-encoding") ? Bun.gunzipSync(bytes) : bytes).toString();
      if (request.url.endsWith("/ack")) {
        return Response.json({ acks: Object.fromEntries(JSON.parse(body).acks.map((id) => [id, confirm(id)])) });
      }
      if (ackAfter === undefined) {
        count(body);
        return Response.json({ text: "Success", code: 0 });
      }
      pending.set(ackIds, { body, due: performance.now() + ackAfter });
      return Response.json({ text: "Success", code: 0, ackId: ackIds++ });
    },
  });
  const block = `[sink.splunk]\ntype = "hec"\nurl = "${server.url.origin}"\ntoken = "bench-token"\n`;
  return Object.assign(hec, { block, stop: () => server.stop(true) });
}
