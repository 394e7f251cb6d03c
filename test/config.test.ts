import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { findState, loadConfig } from "../src/config/load.ts";
import { Log } from "../src/telemetry/log.ts";
import { tempFolder } from "./support/cleanup.ts";
import { configFrom } from "./support/pipeline.ts";

const FEED = '[[feed]]\nurl = "https://example.org/feed"\n';
const read = (toml, env) => configFrom(toml, "/etc/app", env);

function problemsOf(toml, env) {
  try {
    read(toml, env);
  } catch (error) {
    expect(error.exitCode).toBe(78);
    return error.message
      .split("\n")
      .slice(1)
      .map((line) => line.trim());
  }
  return [];
}

test("every problem is reported at once, by key", () => {
  const toml = `concurency = 3\n[defaults]\ntimeout = "soon"\n${FEED}intervall = "5m"\nsinks = ["nowhere"]\n[[feed]]\nname = "x"\n[sink.a]\ntype = "hec"\nurl = "splunk:8088"\ntoken = "\${UNSET}"\n[sink.b]\ntype = "fax"`;
  expect(problemsOf(toml).sort()).toEqual([
    expect.stringMatching(/^defaults\.timeout: expected a duration/),
    expect.stringMatching(/^feed\[1\]\.sinks: there is no sink "nowhere"/),
    'feed[1]: unknown key "intervall"; the nearest known one is "interval"',
    "feed[2]: needs exactly one of url, urls, opml",
    "sink.a.token: the environment variable UNSET is not set",
    expect.stringMatching(/^sink\.a\.url: expected a URL/),
    expect.stringMatching(/^sink\.b\.type: expected one of "hec"/),
    'unknown key "concurency"; the nearest known one is "concurrency"',
  ]);
});

test.each([
  ['interval = "1h30m"', "interval", 5_400_000],
  ['interval = "500ms"', "interval", 500],
  ['retention = "90D"', "retention", 7_776_000_000],
  ['max_size = "512KB"', "max_size", 512_000],
  ['max_size = "1.5 MiB"', "max_size", 1_572_864],
  ['updates = "Any"', "updates", "any"],
])("%s", (line, key, value) => expect(read(FEED + line).feeds[0].block.settings[key]).toBe(value));

test.each([
  'interval = "50ms"',
  "interval = 300",
  'timeout = "0s"',
  'max_size = "big"',
  "backfill = -1",
  'headers = { A = "x\\ny" }',
])("%s is refused", (line) =>
  expect(problemsOf(FEED + line)).toEqual([expect.stringContaining(`feed[1].${line.split(" ")[0]}`)]),
);

test("defaults reach feeds and not sinks, and tables are merged", () => {
  const { feeds, sinks } = read(
    `[defaults]\nindex = "d"\nfields = { a = 1, b = 1 }\n${FEED}fields = { b = 2 }\n[sink.s]\ntype = "hec"\nurl = "http://h"\ntoken = "some-token"`,
  );
  expect(feeds[0].block.settings).toMatchObject({ index: "d", fields: { a: 1, b: 2 } });
  expect(sinks[0].settings.index).toBeUndefined();
});

test("variables expand after parsing, and never in expressions", () => {
  const toml = `${FEED}source = "\${A}/\${B:-fallback}/$$5/$x"\nfilter = '$$.title = "\${A}"'`;
  const { settings } = read(toml, { A: 'quo"te', B: "" }).feeds[0].block;
  expect([settings.source, settings.filter.source]).toEqual(['quo"te/fallback/$5/$x', '$$.title = "${A}"']);
});

test.each([
  ["https://user:hunter22@h.example/f", {}, "https://h.example/f"],
  ["https://h.example/f?a=1&key=${K}&b=2", { K: "s3cret&x=y" }, "https://h.example/f?a=1&key=${K}&b=2"],
  ["${U}", { U: "https://h.example/f?sig=abcdef" }, "https://h.example/f?${U}"],
  ["https://${H}/f?access_token=literal1", { H: "h.example" }, "https://h.example/f?access_token=***"],
])("%s is named without its secrets", (url, env, name) => {
  expect(read(`[[feed]]\nurl = "${url}"`, env).feeds[0].origin).toMatchObject({ name, url: name });
});

test("a log line holds no secret and no control character", () => {
  read(`${FEED}password = "pass word/1"\nheaders = { Authorization = "Bearer abc.def.ghi" }`);
  const lines = [];
  new Log((line) => lines.push(line)).warn("failed", { error: "pass%20word%2F1 abc.def.ghi \x1b[2J\nforged" });
  expect(lines).toEqual([expect.stringMatching(/WARN {2}failed error="\*\*\* \*\*\* \\u001b\[2J\\nforged"$/)]);
});

test("names are unique, though a URL may be listed twice in one block", () => {
  expect(problemsOf(FEED + FEED)).toEqual([expect.stringContaining("another feed is called")]);
  expect(read('[[feed]]\nurls = ["a.xml", "a.xml"]').feeds.map(({ address }) => address.url)).toEqual([
    "/etc/app/a.xml",
  ]);
});

test("the state lies beside the config unless the service manager or the config says otherwise", () => {
  expect(read(FEED).state).toMatchObject({ folder: "/etc/app/config.state" });
  expect(read(FEED, { STATE_DIRECTORY: "/var/lib/x" }).state).toMatchObject({ folder: "/var/lib/x" });
  expect(read(`state_dir = "s"\n${FEED}`, { STATE_DIRECTORY: "/var/lib/x" }).state).toMatchObject({
    folder: "/etc/app/s",
  });
});

test("finding the state needs no secret, and a syntax error quotes none", () => {
  const file = join(tempFolder(), "c.toml");
  writeFileSync(file, `state_dir = "/s"\n${FEED}password = "\${UNSET}"`);
  expect(findState(file, {})).toMatchObject({ folder: "/s" });
  writeFileSync(file, 'token = "topsecret"\nurl = oops');
  expect(() => loadConfig(file, {})).toThrow(/line 2, column 7/);
  expect(() => loadConfig(file, {})).not.toThrow(/topsecret/);
});

test("UTF-16 and a secret file with a Windows line end read like clean ones", () => {
  const folder = tempFolder();
  writeFileSync(join(folder, "secret"), "\uFEFFvalue-1\r\n");
  writeFileSync(join(folder, "c.toml"), Buffer.from(`\uFEFF${FEED}password = "\${file:secret}"\r\n`, "utf16le"));
  expect(loadConfig(join(folder, "c.toml"), {}).feeds[0].block.settings.password).toBe("value-1");
});

test("api-scraper's file keeps its events as they were", () => {
  const config = read(
    'persistence = "/data"\natomURIFormat = "atom:%s"\natom = ["https://example.org/a"]\n[hec]\nhost = "splunk:8088"\ntoken = "old-token"\nskipTlsVerify = true',
  );
  expect(config.state).toMatchObject({ folder: "/data/feedpipe" });
  expect(config.feeds[0]).toMatchObject({
    origin: { host: "" },
    block: { settings: { format: "xml", updates: "none" } },
  });
  expect(config.sinks[0].settings).toMatchObject({
    url: "https://splunk:8088",
    health_events: false,
    tls: { insecure: true },
  });
  expect(config.notices).toEqual([expect.stringContaining("atomURIFormat")]);
});
