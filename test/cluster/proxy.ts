import { connect, createServer } from "node:net";
import { afterTest } from "../support/cleanup.ts";

/** A way to a database that can swallow its answers, while statements still arrive. */
export async function startProxy(databaseUrl) {
  const url = new URL(databaseUrl);
  const port = Number(url.port);
  const sockets = new Set();
  let isMuted = false;
  const link = (from, to, passes) => {
    sockets.add(from.setNoDelay());
    from.on("data", (data) => passes() && to.write(data));
    from.on("error", () => {});
    from.on("close", () => sockets.delete(from) && to.destroy());
  };
  const server = createServer((client) => {
    const database = connect(port, "127.0.0.1");
    link(client, database, () => true);
    link(database, client, () => !isMuted);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  url.port = server.address().port;
  const proxy = {
    url: url.href,
    mute() {
      isMuted = true;
    },
    /** Connections that have lost bytes cannot go on. */
    mend() {
      isMuted = false;
      for (const socket of sockets) socket.destroy();
    },
  };
  afterTest(() => {
    proxy.mend();
    server.close();
  });
  return proxy;
}
