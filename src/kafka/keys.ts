// The keys that the source and the sink share. This file must not load the Kafka library.
import * as z from "zod";
import { choice, text, tls } from "../base/keys.ts";

const EXPECTED_BROKERS = 'expected brokers such as ["kafka1:9092", "kafka2:9092"]';

function isBroker(written: string): boolean {
  const [whole, port = "9092"] = /^(?:[\w.-]+|\[[\da-f:.]+\])(?::(\d+))?$/i.exec(written) ?? [];
  return whole !== undefined && Number(port) >= 1 && Number(port) <= 65535;
}

export const kafkaKeys = {
  brokers: z
    .union([z.string(), z.array(z.string())], { error: EXPECTED_BROKERS })
    .transform((written) => [written].flat().flatMap((list) => list.split(",").map((broker) => broker.trim())))
    .refine((brokers) => brokers.length > 0 && brokers.every(isBroker), EXPECTED_BROKERS)
    .describe("Some of the cluster's brokers as `host:port`, in a list or with commas between them."),
  topic: z
    .string()
    .regex(/^[\w.-]{1,249}$/, "a topic's name has only letters, digits, dots, underscores and hyphens")
    .describe("The topic, which must exist."),
  tls: z
    .union([z.boolean(), tls.unwrap()], { error: "expected true, false or a table" })
    .optional()
    .describe("`true`, or a table of TLS settings, turns TLS on."),
  username: text.optional().describe("The SASL user."),
  password: text.optional().describe("The SASL password."),
  sasl: choice(["scram-sha-512", "scram-sha-256", "plain"])
    .optional()
    .describe("How to log in: `scram-sha-512`, `scram-sha-256` or `plain`. Unset, `scram-sha-512`."),
};

export type KafkaSettings = z.output<z.ZodObject<typeof kafkaKeys>>;

/** Adds to a source or sink type the check that spans several keys. */
export function needingWholeLogin<Type extends { schema: z.ZodType }>(type: Type): Type {
  const isWhole = ({ username, password, sasl }: KafkaSettings) =>
    (username && password) || !(username || password || sasl);
  const message = "a login needs both username and password";
  return { ...type, schema: type.schema.refine((settings) => isWhole(settings as KafkaSettings), message) };
}

/** Names a topic, whatever the order of its brokers. */
export const topicUrl = ({ brokers, topic }: KafkaSettings): string =>
  `kafka://${brokers.toSorted().join(",")}/${topic}`;
