import { kafkaKeys, needingWholeLogin, topicUrl } from "../../kafka/keys.ts";
import { defineSource, feedKeys } from "../source.ts";

const keys = {
  ...kafkaKeys,
  // A topic is a stream, and asking for its end offsets costs next to nothing.
  interval: feedKeys.interval.unwrap().prefault("1s").describe("Time between polls, from `100ms`."),
};

export const kafkaSource = needingWholeLogin(
  defineSource(keys, {
    type: "kafka",
    memory: "none",
    newestFirst: false,
    schemes: [],
    address(settings) {
      const url = topicUrl(settings);
      const [broker = ""] = settings.brokers;
      return { url, shown: url, secrets: undefined, host: broker.replace(/:\d+$/, "") };
    },
    async open(settings, context) {
      // Loaded here, so that a config without Kafka pays nothing for it.
      const { Consumer } = await import("./consumer.ts");
      return new Consumer(settings, context);
    },
  }),
);
