// Each source and each sink, on a small and a large input. Usage: npx bun bench/connectors.ts
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { program } from "../scripts/programs.ts";
import { startMockCluster } from "../test/support/kafka.ts";
import { startPostgres } from "../test/support/postgres.ts";
import { startFeeds } from "./support/feeds.ts";
import { startHec } from "./support/hec.ts";
import { project, report } from "./support/runner.ts";

const PER_FEED = 20;
const [postgres, kafka] = [startPostgres("fsync = on"), await startMockCluster()];
process.on("exit", () => postgres.remove());

const { folder } = project("");
const [certificate, key] = ["cert.pem", "key.pem"].map((name) => join(folder, name));
const subject = ["-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1"];
const request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", certificate, "-keyout", key, ...subject];
execFileSync(program("openssl"), request, { stdio: "ignore" });
const tls = { cert: Bun.file(certificate), key: Bun.file(key) };
const TRUST = `tls.ca_file = "${certificate}"\n`;

const serve = (answer) => Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: answer }).url;
const receiver = serve((incoming) => incoming.bytes().then(() => Response.json({})));
const recordsOf = (count) => Array.from({ length: count }, (_, id) => ({ id, name: `Customer ${id}`, tier: id % 5 }));
let topics = 0;
const onKafka = (topic) => `type = "kafka"\nbrokers = ${JSON.stringify(kafka.addresses)}\ntopic = "${topic}"\n`;
const TO_OUT = 'sinks = ["out"]\n';

function feeds(count, options = {}) {
  const started = startFeeds(count / PER_FEED, (feed) => [feed * PER_FEED, PER_FEED], { ...options, prepared: true });
  started.prepare();
  return started.block(TO_OUT + (options.tls ? TRUST : ""));
}

const SOURCES = {
  feed: feeds,
  "feed over TLS": (count) => feeds(count, { tls }),
  json: (count) => `[[feed]]\ntype = "json"\nurl = "${serve(() => Response.json(recordsOf(count)))}"\n`,
  directory(count) {
    const inbox = join(project("").folder, "inbox");
    mkdirSync(inbox);
    writeFileSync(join(inbox, "a.csv"), ["id,name,tier", ...recordsOf(count).map(Object.values)].join("\n"));
    return `[[feed]]\ntype = "directory"\nurl = "${inbox}"\nsettle = "0s"\n`;
  },
  async sql(count) {
    const { url } = await postgres.database(
      `create table t as select id, 'Customer ' || id as name, id % 5 as tier from generate_series(1, ${count}) id`,
    );
    return `[[feed]]\ntype = "sql"\nurl = "${url}"\nquery = "select * from t"\n`;
  },
  async kafka(count) {
    await kafka.produce(`topic${++topics}`, recordsOf(count), { args: ["-z", "zstd"] });
    return `[[feed]]\n${onKafka(`topic${topics}`)}`;
  },
};

const hec = (options) => startHec(options).block.replace("[sink.splunk]\n", "");
const SINKS = {
  stdout: () => 'type = "stdout"',
  hec,
  "hec over TLS": () => hec({ tls }) + TRUST,
  otlp: () => `type = "otlp"\nurl = "${receiver}"`,
  webhook: () => `type = "webhook"\nurl = "${receiver}"\nbackfill = true`,
  file: () => 'type = "file"\npath = "out.jsonl"',
  async sql() {
    const { url } = await postgres.database("create table t (event_id text primary key, title text, summary text)");
    return `type = "sql"\nurl = "${url}"\ntable = "t"\nkey = ["event_id"]`;
  },
  kafka: () => onKafka(`topic${++topics}`),
};

let allArrived = true;
async function measure(source, sink, count) {
  const app = project(`per_host = 32\n${await SOURCES[source](count)}[sink.out]\n${await SINKS[sink]()}`);
  const result = await app.once();
  allArrived &&= (await app.status()).feeds.reduce((sum, { entries }) => sum + entries, 0) === count;
  return result;
}

const rows = [];
for (const [source, sink] of [
  ...Object.keys(SINKS).map((name) => ["feed", name]),
  ...Object.keys(SOURCES)
    .slice(1)
    .map((name) => [name, "stdout"]),
]) {
  const [small, large] = [await measure(source, sink, 100), await measure(source, sink, 50_000)];
  rows.push({
    source,
    sink,
    "100 events: s": small.seconds,
    "50,000: s": large.seconds,
    "CPU s": large["CPU s"],
    "peak MB": large["peak MB"],
  });
}
kafka.stop();
report(rows, { "every event is read and confirmed": allArrived });
