// librdkafka's mock cluster on loopback, with kcat as a producer and consumer that share no code with feedpipe.
import { spawn } from "node:child_process";
import { program } from "../../scripts/programs.ts";
import { afterTest } from "./cleanup.ts";
import { startFront } from "./kafka-front.ts";
import { jsonLines } from "./servers.ts";

/** The mock makes a topic when it is first named, with this many partitions. Each keeps its last 5 MB. */
export const PARTITIONS = 4;

async function kcat(args, input = "") {
  const child = Bun.spawn([program("kcat"), ...args], { stdin: new Blob([input]), stdout: "pipe", stderr: "pipe" });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  if (code !== 0) throw new Error(`kcat ${args.join(" ")} failed: ${stderr}`);
  return stdout;
}

const bytesOf = (value) =>
  Buffer.isBuffer(value) ? value : Buffer.from(typeof value === "string" ? value : JSON.stringify(value));
const [END_OF_KEY, END_OF_MESSAGE] = ["\x1f", "\x1e"];

/** For use outside a test: call `stop` when done. */
export async function startMockCluster(brokerCount = 1) {
  // The cluster lives inside a producer, which ends when its input does, and so never outlives this process.
  const args = ["-P", "-b", "127.0.0.1:1", "-X", `test.mock.num.brokers=${brokerCount}`, "-t", "unused"];
  const child = spawn(program("kcat"), args, { stdio: ["pipe", "ignore", "pipe"] });
  const addresses = await new Promise((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (text) => {
      log += text;
      const found = /replaced with (\S+)\n/.exec(log);
      if (found) resolve(found[1]);
    });
    child.on("close", () => reject(new Error(`the mock cluster did not start: ${log}`)));
  });
  const on = (topic) => ["-b", addresses, "-t", topic];

  /** `pairs` are [key, value]. A value is a string, a Buffer, null for a tombstone, or anything else as JSON. */
  function produceKeyed(topic, pairs, { partition = undefined, args = [] } = {}) {
    const parts = pairs.flatMap(([key, value]) => [key ?? "", END_OF_KEY, value ?? "", END_OF_MESSAGE].map(bytesOf));
    const place = partition === undefined ? ["-X", "partitioner=murmur2_random"] : ["-p", String(partition)];
    return kcat(
      ["-P", ...on(topic), "-Z", "-K", END_OF_KEY, "-D", END_OF_MESSAGE, ...place, ...args],
      Buffer.concat(parts),
    );
  }

  /** All that a topic holds, by partition and offset: `{ partition, offset, key, value, headers }`, values as text. */
  async function consume(topic) {
    const lines = await kcat([
      "-C",
      ...on(topic),
      "-e",
      "-q",
      "-J",
      "-X",
      "fetch.wait.max.ms=10",
      "-X",
      "check.crcs=true",
    ]);
    const messages = jsonLines(lines).map(({ partition, offset, key, payload, headers = [] }) => {
      const pairs = headers.flatMap((name, index) => (index % 2 ? [] : [[name, headers[index + 1]]]));
      return { partition, offset, key, value: payload, headers: Object.fromEntries(pairs) };
    });
    return messages.sort((a, b) => a.partition - b.partition || a.offset - b.offset);
  }

  return {
    addresses: addresses.split(","),
    produceKeyed,
    /** Messages without keys, in order, to partition 0 unless told otherwise. `args` go to kcat. */
    produce: (topic, values, options = {}) =>
      produceKeyed(
        topic,
        values.map((value) => [null, value]),
        { partition: 0, ...options },
      ),
    consume,
    /** The same, as parsed JSON values. */
    values: async (topic) => (await consume(topic)).map(({ value }) => JSON.parse(value)),
    stop: () => void child.kill("SIGKILL"),
  };
}

/**
 * A cluster that stops with the test. feedpipe reaches it through a front (kafka-front.ts), which takes `tls` and
 * `login`, and can go `down()` and `up()` without losing messages. kcat goes straight to the mock.
 */
export async function startKafka({ brokers = 1, ...frontOptions } = {}) {
  const cluster = await startMockCluster(brokers);
  afterTest(cluster.stop);
  const front = await startFront(cluster.addresses, frontOptions);
  const keys = (topic) => `type = "kafka"\nbrokers = ${JSON.stringify(front.brokers)}\ntopic = "${topic}"`;
  return Object.assign(front, cluster, {
    feed: (topic, more = "", name = topic) => `[[feed]]\nname = "${name}"\n${keys(topic)}\n${more}\n`,
    sink: (topic, more = "", name = "out") => `[sink.${name}]\n${keys(topic)}\n${more}\n`,
  });
}
