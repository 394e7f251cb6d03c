// Each recipe in examples/, through the binary, with its feed's url changed as its own comment says.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { project, ROOT } from "../support/binary.ts";
import { HEC_TOKEN, startHec, startServer } from "../support/servers.ts";
import { startCollector } from "./collector.ts";

const example = (path) => readFileSync(join(ROOT, "examples", path), "utf8");

function recipe(name, env = {}) {
  const toml = example(`${name}.toml`);
  const [offline, sample] = /url = "(samples\/[^"]+)"/.exec(toml);
  const hec = startHec();
  const secrets = { SPLUNK_HEC_URL: hec.url, SPLUNK_HEC_TOKEN: HEC_TOKEN, ...env };
  const app = project(toml.replace(/^url = "https:.*/gm, offline), secrets);
  /** Polls the sample as `edit` leaves it, and returns what is new in Splunk. */
  return async (edit = (text) => text, code = 0) => {
    app.write(sample, edit(example(sample)));
    const before = hec.entries().length;
    expect(await app.once()).toMatchObject({ code });
    return hec.entries().slice(before);
  };
}

test("GitHub releases: no pre-release until it is promoted, and no update for a download", async () => {
  const poll = recipe("github-releases");
  expect(await poll()).toMatchObject([
    { title: "v2.4.0" },
    { title: "v2.4.1", link: "https://example.org/harbour/releases/v2.4.1", published: "2026-06-02T14:30:00Z" },
  ]);
  expect(await poll((text) => text.replace("840", "841"))).toEqual([]);
  expect(await poll(() => "[]")).toEqual([]);
  const promote = (text) => text.replace('"prerelease": true', '"prerelease": false');
  expect(await poll(promote)).toMatchObject([{ title: "v3.0.0-rc1" }]);
});

test("advisories: the CVE ids are always a list", async () => {
  const events = await recipe("advisories")();
  expect(events.map(({ cves }) => cves)).toEqual([[], ["CVE-2099-0303"], ["CVE-2099-10001", "CVE-2099-2002"]]);
});

test("KEV: a new edition sends only the records that changed", async () => {
  const poll = recipe("cisa-kev");
  const first = await poll();
  expect(first).toMatchObject([
    { title: "CVE-2099-0303: Tide Logger Path Traversal", ransomware: false },
    { link: "https://nvd.nist.gov/vuln/detail/CVE-2099-10001", ransomware: true },
  ]);
  expect(await poll((text) => text.replace("2026.06.18", "2026.06.19").replace("Unknown", "Known"))).toMatchObject([
    { entry_key: first[0].entry_key, change: "updated", ransomware: true },
  ]);
});

test("status incidents: all to Splunk, and news of serious ones to Slack", async () => {
  const slack = startServer(() => new Response("ok"));
  const poll = recipe("status-incidents", { SLACK_WEBHOOK_URL: `${slack.url}/services/T0/B0/not-a-real-hook` });
  expect(await poll()).toMatchObject([{ title: "Search is slow" }, { title: "API requests fail" }]);
  expect(await poll((text) => text.replace("major_outage", "operational"))).toEqual([]);
  expect(await poll(() => '{"incidents":[]}')).toEqual([]);
  expect(await poll(() => '{"error":"try later"}', 1)).toEqual([]);
  expect(await poll((text) => text.replaceAll(/identified|monitoring/g, "resolved"))).toHaveLength(2);
  expect(slack.requests.map(({ body }) => JSON.parse(body).text.split("\n"))).toEqual([
    [
      "github-status: API requests fail (resolved)",
      "A bad deploy is being rolled back; &lt;5% of requests succeed.",
      "https://example.org/incidents/inc2",
    ],
  ]);
});

test("OpenTelemetry: each entry is a log record", async () => {
  const collector = startCollector();
  await recipe("opentelemetry", { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url })();
  const event = { feed: { name: "collector-releases" }, fields: { team: "observability" } };
  expect(collector.entries()).toMatchObject(
    example("samples/releases.atom")
      .match(/<entry>/g)
      .map(() => event),
  );
});
