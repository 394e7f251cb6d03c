import type { QueuedEvent } from "../../base/event.ts";
import { type Expression, expression } from "../../base/expression.ts";
import { objectIn } from "../../base/json.ts";
import { kafkaKeys, needingWholeLogin, topicUrl } from "../../kafka/keys.ts";
import { defineSink, expressionInput, recordOf } from "../sink.ts";

const keys = {
  ...kafkaKeys,
  key: expression
    .optional()
    .describe("JSONata over the event: the message's key, which picks its partition. Unset, `entry_key`."),
};

const bytesOf = (value: unknown) => Buffer.from(typeof value === "string" ? value : JSON.stringify(value));

async function keyOf(event: QueuedEvent, key: Expression | undefined): Promise<unknown> {
  // An event in XML has no entry_key. Its feed's name keeps the revisions in order just as well.
  if (!key) return objectIn(event.body)?.entry_key ?? event.origin.name;
  const value = await key.evaluate(expressionInput(event), "key");
  if (value === undefined || value === null) throw new Error("key yields no value; is a field's name mistyped?");
  return value;
}

async function encode(event: QueuedEvent, key: Expression | undefined) {
  const record = recordOf(event);
  return { key: bytesOf(await keyOf(event, key)), value: record === null ? null : bytesOf(record) };
}

export const kafkaSink = needingWholeLogin(
  defineSink(keys, {
    type: "kafka",
    backfill: true,
    forRecords: true,
    destination: topicUrl,
    async open(settings, context) {
      // Loaded here, so that a config without Kafka pays nothing for it.
      const { Producer } = await import("./producer.ts");
      return new Producer(settings, context, (event) => encode(event, settings.key));
    },
  }),
);
