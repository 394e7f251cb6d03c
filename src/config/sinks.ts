import { isObject, type JsonObject } from "../base/json.ts";
import { SINK_TYPES } from "../sinks/index.ts";
import { addSecret } from "../telemetry/secrets.ts";
import { registerSecretsIn } from "./address.ts";
import type { BlockReader } from "./blocks.ts";
import type { SinkConfig } from "./config.ts";

/** By name. A sink that has problems is there, but undefined. */
export function readSinks(written: JsonObject, reader: BlockReader): Map<string, SinkConfig | undefined> {
  const blocks = Object.keys(written).length > 0 ? written : { stdout: { type: "stdout" } };
  if (typeof blocks.type === "string") {
    reader.problems.add(["sink"], "each sink needs a name, as in [sink.splunk]");
    return new Map();
  }
  return new Map(Object.entries(blocks).map(([name, block]) => [name, readSink(name, block, reader)]));
}

function readSink(name: string, block: unknown, reader: BlockReader): SinkConfig | undefined {
  if (!isObject(block)) return void reader.problems.add(["sink", name], "expected a table");
  const type = reader.typeOf(SINK_TYPES, block.type, ["sink", name, "type"]);
  if (!type) return undefined;
  if (typeof block.url === "string") registerSecretsIn(block.url, reader.variables.spansIn(block.url));
  const { settings, tls } = reader.read(type.schema, { ...block, type: type.type }, (path) => ["sink", name, ...path]);
  if (!settings) return undefined;
  for (const secret of type.secrets?.(settings) ?? []) addSecret(secret);
  return { name, type, settings, tls };
}
