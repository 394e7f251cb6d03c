// What depends on the environment or on the runtime's own modules goes through the compiled binary.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import * as zlib from "node:zlib";
import { project } from "../support/binary.ts";
import { afterTest, tempFolder } from "../support/cleanup.ts";
import { rssFeed, titlesOf } from "../support/feeds.ts";
import { startSite } from "../support/servers.ts";

async function read(url, settings = "", env = {}) {
  const run = await project(`[[feed]]\nurl = "${url}"\n${settings}`, env).once();
  return run.code === 0 ? titlesOf(run.events()).join() : run.stderr;
}

/** Takes every request to one loopback port, whatever host it names. `heads` are the requests' first bytes. */
async function startProxy(port) {
  const heads = [];
  const server = createServer((client) => {
    client.once("data", (head) => {
      heads.push(String(head));
      const target = connect(port, "127.0.0.1");
      if (String(head).startsWith("CONNECT")) client.write("HTTP/1.1 200 OK\r\n\r\n");
      else target.write(String(head).replace(/http:\/\/[^/]*/, ""));
      for (const socket of [client, target]) socket.on("error", () => {});
      client.pipe(target).pipe(client);
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  afterTest(() => void server.close());
  return { heads, url: `http://ann:p%40ss@127.0.0.1:${server.address().port}` };
}

/** A site that is certified as feeds.test alone, and wants that same certificate from its clients. */
function startSecureSite() {
  const folder = tempFolder();
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=feeds.test";
  Bun.spawnSync([...command.split(" "), "-addext", "subjectAltName=DNS:feeds.test", "-out", cert, "-keyout", key]);
  const pem = readFileSync(cert, "utf8");
  const tls = { cert: pem, ca: pem, key: readFileSync(key, "utf8"), requestCert: true, rejectUnauthorized: true };
  const site = startSite({ "/": rssFeed("a") }, { tls });
  return { ...site, trust: `tls.ca_file = "${cert}"\n`, login: `tls.cert_file = "${cert}"\ntls.key_file = "${key}"\n` };
}

describe("TLS", () => {
  const NAME = 'tls.server_name = "feeds.test"\n';

  test.each(["127.0.0.1", "localhost"])("server_name and a client certificate reach %s", async (host) => {
    const { port, trust, login } = startSecureSite();
    expect(await read(`https://${host}:${port}/`, trust + login + NAME)).toBe("a");
  });

  test("each of the three is needed, unless checks are off", async () => {
    const { url, trust, login, requests } = startSecureSite();
    for (const settings of [login + NAME, trust + NAME, trust + login]) {
      expect(await read(url, settings)).toContain("poll failed");
    }
    expect(await read(url, login + NAME)).toContain("tls.ca_file");
    expect(requests).toEqual([]);
    expect(await read(url, `${login}tls.insecure = true`)).toBe("a");
  });

  test.each([
    ["feeds.test", ""],
    ["alias.test", NAME],
  ])("settings hold through a proxy's tunnel to %s", async (host, name) => {
    const { port, trust, login } = startSecureSite();
    const proxy = await startProxy(port);
    expect(await read(`https://${host}/`, trust + login + name, { HTTPS_PROXY: proxy.url })).toBe("a");
    expect(proxy.heads[0]).toStartWith(`CONNECT ${host}:443`);
    expect(proxy.heads[0]).toContain(btoa("ann:p@ss"));
  });
});

describe("a proxy", () => {
  test("comes from the config or the environment, with its login", async () => {
    const proxy = await startProxy(startSite({ "/": rssFeed("a") }).port);
    expect(await read("http://feeds.test/", `proxy = "${proxy.url}"`, { NO_PROXY: "*" })).toBe("a");
    expect(await read("http://feeds.test/", "", { http_proxy: proxy.url })).toBe("a");
    expect(proxy.heads.map((head) => head.includes(btoa("ann:p@ss")))).toEqual([true, true]);
  });

  test("is passed by for NO_PROXY and proxy = false", async () => {
    const site = startSite({ "/": rssFeed("a") });
    const proxy = await startProxy(site.port);
    expect(await read(site.url, "", { HTTP_PROXY: proxy.url, NO_PROXY: "other.test, 127.0.0.1" })).toBe("a");
    expect(await read(site.url, "proxy = false", { HTTP_PROXY: proxy.url })).toBe("a");
    expect(proxy.heads).toEqual([]);
  });
});

test("an OPML file's feeds are read in every coding, ill-formed and in an old charset", async () => {
  const codings = {
    br: zlib.brotliCompressSync,
    deflate: zlib.deflateSync,
    gzip: zlib.gzipSync,
    zstd: zlib.zstdCompressSync,
  };
  const site = startSite();
  let outlines = "";
  for (const [name, compress] of Object.entries(codings)) {
    const body = compress(Buffer.from(`<rss><item><title>${name} & \xe9</title><a b=c></item></rss>`, "latin1"));
    const headers = { "content-encoding": name, "content-type": "text/xml; charset=iso-8859-1" };
    site.pages[`/${name}?a&b`] = () => new Response(body, { headers });
    outlines += `<outline text="R&D" xmlUrl="${site.url}/${name}?a&b"/>`;
  }
  const user = project('[[feed]]\nopml = "list.opml"');
  user.write("list.opml", `<opml><body><outline text="folder">${outlines}</outline></body></opml>`);
  expect(titlesOf((await user.once()).events())).toEqual(Object.keys(codings).map((name) => `${name} & é`));
  user.write("list.opml", `<opml><body>${outlines}`);
  expect(await user.once()).toMatchObject({ code: 78, stderr: expect.stringContaining("breaks off") });
});
