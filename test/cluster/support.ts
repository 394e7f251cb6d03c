import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { unusedPort } from "../support/servers.ts";

/** A daemon with a config and a folder of its own. */
export async function startNode(url, toml) {
  const port = unusedPort();
  const top = `state_url = "${url}"\nlisten = "127.0.0.1:${port}"\ndrain_timeout = "2s"\n`;
  const app = project(top + toml);
  const isReady = () =>
    fetch(`http://127.0.0.1:${port}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    );
  const node = {
    app,
    isReady,
    daemon: app.daemon(),
    async reload(next) {
      const reloads = () => node.daemon.stderr.split("reloaded").length;
      const before = reloads();
      app.configure(top + next);
      node.daemon.signal("SIGHUP");
      await eventually("the reload", () => reloads() > before);
    },
    /** The feeds that `status` says it owns. */
    feedsIn: ({ feeds }) => feeds.filter(({ owner }) => owner?.endsWith(`:${node.daemon.pid}`)).map(({ name }) => name),
  };
  await eventually("the node", isReady);
  return node;
}

/** Resolves to the status in which the nodes own these numbers of feeds. */
export async function untilShares(nodes, sizes, seconds = 20) {
  let status = null;
  const matches = async () => {
    status = await nodes[0].app.status();
    return Bun.deepEquals(
      nodes.map((node) => node.feedsIn(status).length),
      sizes,
    );
  };
  await eventually(`shares of ${sizes}`, async () => (await matches()) || Bun.sleep(200), seconds);
  return status;
}
