import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterTest } from "../support/cleanup.ts";
import { startKafka } from "../support/kafka.ts";
import { startPostgres } from "../support/postgres.ts";
import { startSite } from "../support/servers.ts";
import { example, killThrice, slowly } from "./support.ts";

const ROWS = 30_000;
const upTo = (count) => Array.from({ length: count }, (_, index) => index);

/** A batch that was in flight at a kill may come again, as the same event. */
function distinctValues(messages) {
  const byEvent = new Map(messages.map(({ headers, value }) => [headers.event_id, JSON.parse(value)]));
  return [...byEvent.values()];
}

/** Each is answered late, so that a kill falls in the middle of the work. */
function countProduceRequests(kafka) {
  let requests = 0;
  kafka.intercept = async ({ api, forward }) => {
    if (api !== "produce") return undefined;
    const reply = await forward();
    requests++;
    return Bun.sleep(200).then(() => reply);
  };
  return () => requests;
}

test("inbox to Kafka: each row once through kills, and each file moved", async () => {
  const kafka = await startKafka();
  const app = example("inbox-to-kafka", { KAFKA_BROKER: kafka.brokers[0] }, '[defaults]\nsettle = "50ms"');
  const files = {
    "A.CSV": `\ufeffOrders of May\r\n\r\nid;note\r\n${upTo(ROWS)
      .map((id) => `${id};"two\r\nlines"\r\n`)
      .join("")}`,
    "b.csv": Buffer.from([0x69, 0x64, 0x0a, 0xff, 0xfe, 0xfd, 0x0a]),
  };
  for (const [name, content] of Object.entries(files)) {
    app.write(`inbox/${name}`, content);
  }
  await killThrice(app, countProduceRequests(kafka));
  expect(distinctValues(await kafka.consume("orders")).length).toBeLessThan(ROWS);
  await app.once();

  const rows = distinctValues(await kafka.consume("orders")).sort((a, b) => a.id - b.id);
  expect(rows).toEqual(upTo(ROWS).map((id) => ({ id: String(id), note: expect.stringMatching(/^two\r?\nlines$/) })));
  const listing = ["inbox", "done", "failed"].map((folder) => readdirSync(join(app.folder, folder)));
  expect(listing).toEqual([[], ["A.CSV"], ["b.csv"]]);
  // A file that could not be read has nothing to send.
  await app.command("rejected", "--retry");
  await app.once();
  expect((await app.command("rejected")).events()).toMatchObject([{ event: { position: { file: "b.csv" } } }]);
});

test("HTTP to Kafka to a table: the table ends up as the API is, through kills", async () => {
  const [kafka, postgres] = [await startKafka(), startPostgres()];
  afterTest(() => postgres.remove());
  const database = await postgres.database(
    `create table devices (id bigint primary key, name text, status jsonb); ${slowly("devices")}`,
  );
  const devices = upTo(ROWS).map((id) => ({ id, name: `device ${id}`, status: { up: true } }));
  const site = startSite({ "/": () => Response.json({ devices }) });
  const env = { KAFKA_BROKER: kafka.brokers[0], DEVICES_URL: site.url, DATABASE_URL: database.url };
  const [poller, loader] = [example("http-to-kafka", env), example("kafka-to-table", env)];
  const stored = () => database.query("select id::int, name, status from devices order by id");

  await killThrice(poller, countProduceRequests(kafka));
  expect((await poller.once()).code).toBe(0);
  await killThrice(loader, async () => (await database.query("select count(*)::int from devices"))[0].count);
  expect((await stored()).length).toBeLessThan(ROWS);
  devices[7].status.up = false;
  await kafka.produce("devices", ["not a record"]);
  expect([(await poller.once()).code, (await loader.once()).code]).toEqual([0, 1]);

  expect(distinctValues((await kafka.consume("devices")).filter(({ key }) => key))).toHaveLength(ROWS + 1);
  expect(await stored()).toEqual(devices);
  expect((await loader.command("rejected")).events()).toMatchObject([
    { event: { data: "not a record", position: { partition: 0, offset: expect.anything() } } },
  ]);
});
