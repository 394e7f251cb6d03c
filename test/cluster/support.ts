import { project } from "../support/binary.ts";
import { eventually } from "../support/cleanup.ts";
import { rssFeed, titlesOf } from "../support/feeds.ts";
import { hecReply, startHec, startSite, unusedPort } from "../support/servers.ts";

export const busy = () => hecReply(503, 9, "Server is busy");

/** An empty database, the feeds a, b and c with one entry each, and a HEC. */
export async function setUp(postgres) {
  const database = await postgres.database();
  const site = startSite(Object.fromEntries(["a", "b", "c"].map((name) => [`/${name}`, rssFeed(`${name}1`)])));
  const feed = (path, name = path, interval = "100ms") =>
    `[[feed]]\nname = "${name}"\nurl = "${site.url}/${path}"\ninterval = "${interval}"\n`;
  const hec = startHec();
  const arrive = (...titles) => eventually(`${titles}`, () => Bun.deepEquals(titlesOf(hec.entries()), titles));
  return { database, url: database.url, site, feed, hec, arrive };
}

/** A daemon with a config and a folder of its own. */
export async function startNode(url, toml, drainTimeout = "2s") {
  const port = unusedPort();
  const top = `state_url = "${url}"\nlisten = "127.0.0.1:${port}"\ndrain_timeout = "${drainTimeout}"\n`;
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
    askToReload(next) {
      app.configure(top + next);
      node.daemon.signal("SIGHUP");
    },
    async reload(next) {
      const reloads = () => node.daemon.stderr.split("reloaded").length;
      const before = reloads();
      node.askToReload(next);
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
