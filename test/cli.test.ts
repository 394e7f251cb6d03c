import { expect, test } from "bun:test";
import { cpSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { version } from "../package.json";
import { project, ROOT, start } from "./support/binary.ts";
import { eventually, tempFolder } from "./support/cleanup.ts";
import { numbered, rssFeed, titlesOf } from "./support/feeds.ts";
import { hecReply, jsonLines, startHec, startSite } from "./support/servers.ts";

test("the quick start prints its entries once", async () => {
  const folder = tempFolder();
  cpSync(join(ROOT, "examples"), folder, { recursive: true, filter: (path) => !path.endsWith(".state") });
  const once = () => start([join(folder, "quickstart.toml"), "--once"]).exited;
  expect((await once()).events().map(({ title }) => title)).toEqual(["v2.4.0", "v2.4.1", "v2.5.0-rc.1"]);
  expect(await once()).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("nothing is new") });
  expect(statSync(join(folder, "quickstart.state")).mode & 0o777).toBe(0o700);
});

test("usage errors exit 64, and --version prints the version", async () => {
  for (const args of [[], ["a.toml", "b.toml"], ["check"], ["a.toml", "--twice"]]) {
    expect((await start(args).exited).code).toBe(64);
  }
  expect((await start(["stauts", "a.toml"]).exited).stderr).toContain('the nearest is "status"');
  expect(await start(["help"]).exited).toMatchObject({ code: 0, stdout: expect.stringContaining("Usage") });
  expect((await start(["--version"]).exited).stdout).toBe(`${version}\n`);
});

test("a broken feed exits 1 and stops no other; queued events outrank it with 75", async () => {
  const [site, hec] = [startSite({ "/good": rssFeed("A") }), startHec()];
  const app = project(
    `drain_timeout = "300ms"\n[[feed]]\nurls = ["${site.url}/gone", "${site.url}/good"]\n${hec.block()}`,
  );
  hec.intercept = () => hecReply(503, 9, "Server is busy");
  expect(await app.once()).toMatchObject({ code: 75, stderr: expect.stringContaining("Server is busy") });
  hec.intercept = undefined;
  expect(await app.once()).toMatchObject({ code: 1, stderr: expect.stringContaining("HTTP 404") });
  expect(titlesOf(hec.entries())).toEqual(["A"]);
});

test("batches stay under 1 MB, are gzipped and carry a channel", async () => {
  const entries = numbered(900).map((title) => ({ title, text: "é".repeat(2000) }));
  const [site, hec] = [startSite({ "/": rssFeed(entries) }), startHec()];
  expect((await project(`[[feed]]\nurl = "${site.url}/"\n${hec.block()}`).once()).code).toBe(0);
  expect(hec.entries()).toHaveLength(900);
  for (const { body, headers } of hec.requests) {
    expect(Buffer.byteLength(body)).toBeLessThan(1_000_000);
    expect(headers).toMatchObject({
      "content-encoding": "gzip",
      "x-splunk-request-channel": expect.stringMatching(/^[\da-f-]{36}$/),
    });
  }
});

test("the daemon keeps polling, shuts out a second process, and logs JSON", async () => {
  const site = startSite({ "/": rssFeed("A") });
  const app = project(`log_format = "json"\n[[feed]]\nurl = "${site.url}/"\ninterval = "100ms"`);
  const daemon = app.daemon();
  await eventually("A", () => daemon.stdout.includes('"A"'));
  expect(await app.once()).toMatchObject({ code: 75, stderr: expect.stringContaining("another feedpipe") });
  site.pages["/"] = rssFeed("B", "A");
  await eventually("B", () => daemon.stdout.includes('"B"'));
  expect((await daemon.stop()).code).toBe(0);
  expect(titlesOf(daemon.events())).toEqual(["A", "B"]);
  expect(jsonLines(daemon.stderr).at(-1)).toMatchObject({ level: "info", message: "stopped" });
});

test("a second signal ends a stop that waits for a sink", async () => {
  const [site, hec] = [startSite({ "/": rssFeed("A") }), startHec()];
  hec.intercept = () => new Promise(() => {});
  const daemon = project(
    `drain_timeout = "1h"\n[[feed]]\nurl = "${site.url}/"\n${hec.block("health_events = false")}`,
  ).daemon();
  await eventually("a batch", () => hec.requests.length > 0);
  daemon.signal("SIGINT");
  await eventually("the stop", () => daemon.stderr.includes("stopping"));
  expect((await daemon.stop("SIGINT")).code).toBe(130);
});

test("a state from a newer feedpipe is refused and left alone", async () => {
  const app = project('[[feed]]\nurl = "feed.xml"');
  app.write("feed.xml", rssFeed("A"));
  await app.once();
  app.write("config.state/seal.json", '{"format":99,"writes":1}');
  expect(await app.once()).toMatchObject({ code: 78, stderr: expect.stringContaining("format 99") });
  expect(readFileSync(join(app.folder, "config.state/seal.json"), "utf8")).toContain("99");
});

test("a .env file in the working directory is not read", async () => {
  const app = project('[[feed]]\nurl = "${FROM_DOTENV}"');
  app.write(".env", "FROM_DOTENV=feed.xml");
  const { exitCode } = Bun.spawnSync([join(ROOT, "dist/feedpipe"), "check", "config.toml"], {
    cwd: app.folder,
    env: {},
  });
  expect([exitCode, existsSync(join(app.folder, "config.state"))]).toEqual([78, false]);
});

test("the system's roots are trusted, also beside a ca_file", async () => {
  const [system, other] = ["system", "other"].map((name) => {
    const path = join(tempFolder(), "both.pem");
    const command = `openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -addext subjectAltName=IP:127.0.0.1`;
    Bun.spawnSync([...command.split(" "), "-out", path, "-keyout", path]);
    return path;
  });
  const { url } = startSite({ "/": rssFeed("A") }, { tls: { cert: Bun.file(system), key: Bun.file(system) } });
  const { file } = project(`[[feed]]\nurl = "${url}/"\n[[feed]]\nurl = "${url}/?2"\ntls.ca_file = "${other}"`);
  const check = (env) => start(["check", file, "--connect"], env).exited;
  expect((await check({})).stdout.match(/^FAIL.*certificate/gm)).toHaveLength(2);
  expect((await check({ SSL_CERT_FILE: system })).code).toBe(0);
});
