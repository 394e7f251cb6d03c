import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { program } from "../../scripts/programs.ts";
import { project } from "../support/binary.ts";
import { eventually, tempFolder } from "../support/cleanup.ts";
import { startKafka } from "../support/kafka.ts";
import { configFrom } from "../support/pipeline.ts";
import { startSite, unusedPort } from "../support/servers.ts";

const PASSWORD = "hush-hush-hush";
const LOGIN = `username = "tester"\npassword = "${PASSWORD}"\n`;

/** Copies topic `in` to topic `t`, so that both ends use the keys. */
const copying = (kafka, keys) => kafka.feed("in", `sinks = ["out"]\n${keys}`) + kafka.sink("t", keys);
const check = (kafka, keys) => project(copying(kafka, keys)).command("check", "--connect");
const bothFail = (reason) => ({ code: 1, stdout: expect.stringMatching(new RegExp(`(FAIL .*${reason}.*\n){2}`)) });

async function copied(kafka, keys) {
  await kafka.produce("in", [1]);
  await project(copying(kafka, keys)).once();
  return kafka.values("t");
}

async function startSecureKafka(options = {}) {
  const folder = tempFolder();
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=kafka.test".split(" ");
  Bun.spawnSync([
    program("openssl"),
    ...request,
    "-addext",
    "subjectAltName=DNS:kafka.test",
    "-out",
    cert,
    "-keyout",
    key,
  ]);
  const pem = readFileSync(cert, "utf8");
  const kafka = await startKafka({
    ...options,
    tls: { cert: pem, ca: pem, key: readFileSync(key, "utf8"), ...options.tls },
  });
  const ca = `tls.ca_file = "${cert}"\n`;
  return {
    kafka,
    ca,
    trust: `${ca}tls.server_name = "kafka.test"\n`,
    own: `tls.cert_file = "${cert}"\ntls.key_file = "${key}"\n`,
  };
}

describe("TLS", () => {
  test("checks the broker's certificate and name, unless told not to", async () => {
    const { kafka, ca, trust } = await startSecureKafka();
    expect(await check(kafka, "tls = true")).toMatchObject(bothFail("self.signed"));
    expect(await check(kafka, ca)).toMatchObject(bothFail("does not match"));
    expect(await check(kafka, "tls = false")).toMatchObject(bothFail("(tls|TLS)"));
    expect((await check(kafka, "tls.insecure = true")).code).toBe(0);
    expect(await copied(kafka, trust)).toEqual([1]);
  });

  test("shows a client certificate, and carries a login", async () => {
    const { kafka, trust, own } = await startSecureKafka({
      tls: { requestCert: true, rejectUnauthorized: true },
      login: { mechanism: "SCRAM-SHA-512", username: "tester", password: PASSWORD },
    });
    expect((await check(kafka, trust + LOGIN)).code).toBe(1);
    expect(await copied(kafka, trust + own + LOGIN)).toEqual([1]);
  });
});

describe("SASL", () => {
  const startWith = (mechanism, password = PASSWORD) =>
    startKafka({ login: { mechanism, username: "tester", password } });

  test.each(["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])("%s logs in", async (mechanism) => {
    expect(await copied(await startWith(mechanism), `${LOGIN}sasl = "${mechanism}"`)).toEqual([1]);
  });

  test.each(["PLAIN", "SCRAM-SHA-512"])(
    "a refused %s login pauses the sink, and shows no password",
    async (mechanism) => {
      const kafka = await startWith(mechanism, "another");
      const feed = '[[feed]]\ntype = "json"\nurl = "one.json"\nsinks = ["out"]\n';
      const app = project(feed + kafka.sink("t", `${LOGIN}sasl = "${mechanism}"`), { DEBUG: "*" });
      app.write("one.json", "[1]");
      const daemon = app.daemon();
      await eventually("the pause", () => daemon.stderr.includes("sink paused"));
      expect(daemon.stderr).toContain("refused the login: Authentication failed: Invalid username or password");
      expect(daemon.stderr.includes("sends the password unencrypted")).toBe(mechanism === "PLAIN");
      expect(daemon.stderr + JSON.stringify(await app.status())).not.toMatch(/hush|68 75 73 68|plt:kafka/);
    },
  );

  test("a wrong mechanism and no login are each named", async () => {
    const kafka = await startWith("SCRAM-SHA-256");
    expect(await check(kafka, LOGIN)).toMatchObject(bothFail("does not support the requested SASL mechanism"));
    expect(await check(kafka, "")).toMatchObject(bothFail("login settings"));
  });
});

test.each(['username = "u"', 'password = "hush"', 'sasl = "plain"'])("%s alone is a problem of the config", (half) => {
  const keys = `type = "kafka"\nbrokers = "a"\ntopic = "t"\n${half}`;
  expect(() => configFrom(`[[feed]]\nsinks = ["out"]\n${keys}\n[sink.out]\n${keys}`, tempFolder())).toThrow(
    /sink.out: a login needs both.*\n.*feed\[1\]: a login needs both/,
  );
});

test("one broker that answers is enough, and none is an error that names one", async () => {
  const kafka = await startKafka();
  const dead = `127.0.0.1:${unusedPort()}`;
  const checkWith = (brokers) =>
    project(copying(kafka, "").replaceAll(kafka.brokers[0], brokers)).command("check", "--connect");
  expect((await checkWith(`${dead}, ${kafka.brokers[0]}`)).code).toBe(0);
  expect(await checkWith(dead)).toMatchObject(bothFail(`broker ${dead}: .*ECONNREFUSED`));
});

test("a port that is not Kafka's is an error, with or without TLS", async () => {
  const { port } = startSite();
  for (const tls of [true, false]) {
    const app = project(
      `[[feed]]\ntype = "kafka"\nbrokers = "127.0.0.1:${port}"\ntopic = "t"\ntimeout = "300ms"\ntls = ${tls}`,
    );
    expect(await app.once()).toMatchObject({ code: 1, stderr: expect.stringMatching(/poll failed .*"broker 127/) });
  }
});

test.each([
  ['brokers = ["kafka://a:9092"]\ntopic = "t"', "expected brokers such as"],
  ['brokers = "a:99999"\ntopic = "t"', "expected brokers such as"],
  ['brokers = []\ntopic = "t"', "expected brokers such as"],
  ['brokers = "[::1]:9092"\ntopic = "a b"', "a topic's name"],
  ['brokers = "a"\ntopic = "t"\ntls.ca_fil = "x"', 'the nearest known one is "ca_file"'],
])("%j is refused", (keys, problem) => {
  expect(() => configFrom(`[[feed]]\ntype = "kafka"\n${keys}`, tempFolder())).toThrow(problem);
});
