import { existsSync, readFileSync } from "node:fs";
import { dirname, parse as parsePath, resolve } from "node:path";
import { parse as parseToml, TomlError } from "smol-toml";
import * as z from "zod";
import { codeOf, EXIT, explain, Fatal } from "../base/errors.ts";
import { isObject, type JsonObject } from "../base/json.ts";
import { table } from "../base/keys.ts";
import { decodeText } from "../base/text.ts";
import { environmentProxies } from "../http/client.ts";
import { loginIn } from "../telemetry/secrets.ts";
import { registerSecretsIn } from "./address.ts";
import { fromApiScraper, isApiScraper, stateDirIn } from "./api-scraper.ts";
import { BlockReader } from "./blocks.ts";
import { type Config, type StateLocation, stateKeys, topKeys } from "./config.ts";
import { FeedReader } from "./feeds.ts";
import { ConfigError, Problems } from "./problems.ts";
import { readSinks } from "./sinks.ts";
import { Variables } from "./variables.ts";

type Environment = Record<string, string | undefined>;

const fileSchema = table({
  ...topKeys,
  defaults: z.custom(isObject, "expected a [defaults] table").optional(),
  feed: z.custom(
    (blocks) => Array.isArray(blocks) && blocks.length > 0 && blocks.every(isObject),
    "expected at least one [[feed]] block, with double brackets",
  ),
  sink: z.custom(isObject, "expected [sink.NAME] tables").optional(),
});

function readToml(file: string): JsonObject {
  try {
    return parseToml(decodeText(readFileSync(file)));
  } catch (error) {
    if (error instanceof TomlError) {
      // Only the first line: the others quote the file, tokens and all.
      const reason = error.message.split("\n", 1)[0]?.replace("Invalid TOML document: ", "");
      throw new ConfigError(file, [`line ${error.line}, column ${error.column}: ${reason}`]);
    }
    throw new Fatal(
      `cannot read ${file}: ${codeOf(error) === "ENOENT" ? "no such file" : explain(error)}`,
      EXIT.config,
    );
  }
}

function locateState(
  file: string,
  keys: z.output<z.ZodObject<typeof stateKeys>>,
  environment: Environment,
): StateLocation {
  const { dir, name } = parsePath(resolve(file));
  const folder = resolve(dir, keys.state_dir ?? (environment.STATE_DIRECTORY?.split(":")[0] || `${name}.state`));
  if (keys.state_url) registerSecretsIn(keys.state_url, []);
  return { folder, url: keys.state_url, file: resolve(file) };
}

/** Checks a parsed file. `file` is where it would lie. Throws a ConfigError that lists every problem. */
export function readConfig(parsed: JsonObject, file: string, environment: Environment): Config {
  const folder = dirname(resolve(file));
  const problems = new Problems();
  const variables = new Variables(environment, folder, problems);
  const notices: string[] = [];
  const expanded = variables.expand(parsed, []) as JsonObject;
  const legacy = isApiScraper(expanded);
  const written = legacy ? fromApiScraper(expanded, problems, notices) : expanded;
  if (!written) problems.throwIfAny(file);
  const { defaults, feed, sink } = written ?? {};

  const top = problems.check(fileSchema, written, (path) => path);
  const reader = new BlockReader(folder, problems, variables);
  const sinks = readSinks(isObject(sink) ? sink : {}, reader);
  const blocks = Array.isArray(feed) ? feed.filter(isObject) : [];
  const feeds = new FeedReader(reader, sinks, legacy).readAll(blocks, isObject(defaults) ? defaults : {});
  for (const proxy of Object.values(environmentProxies())) loginIn(proxy);
  problems.throwIfAny(file);

  const { defaults: _defaults, feed: _feed, sink: _sink, ...settings } = top as z.output<typeof fileSchema>;
  return {
    folder,
    state: locateState(file, settings, environment),
    top: settings,
    feeds,
    sinks: [...sinks.values()].filter((one) => one !== undefined),
    notices,
  };
}

export const loadConfig = (file: string, environment: Environment = process.env): Config =>
  readConfig(readToml(file), file, environment);

/** Where the systemd unit keeps its config and its state. A shell outside the service has no `$STATE_DIRECTORY`. */
const SERVICE = { config: "/etc/feedpipe", state: "/var/lib/feedpipe" };

/** Reads a few top-level keys and nothing else of the file, so that it needs none of its secrets. */
function readKeys<Keys extends z.ZodRawShape>(file: string, keys: Keys, environment: Environment) {
  const parsed = readToml(file);
  parsed.state_dir ??= stateDirIn(parsed.persistence);
  const problems = new Problems();
  const variables = new Variables(environment, dirname(resolve(file)), problems);
  const wanted = Object.fromEntries(Object.keys(keys).map((key) => [key, parsed[key]]));
  const values = problems.check(z.object(keys), variables.expand(wanted, []), (path) => path);
  problems.throwIfAny(file);
  return values as z.output<z.ZodObject<Keys>>;
}

export function findState(file: string, environment: Environment = process.env): StateLocation {
  const ofService = dirname(resolve(file)) === SERVICE.config && existsSync(SERVICE.state);
  const keys = readKeys(file, stateKeys, environment);
  return locateState(file, keys, ofService ? { STATE_DIRECTORY: SERVICE.state, ...environment } : environment);
}

export const findListener = (file: string) => readKeys(file, { listen: topKeys.listen }, process.env).listen;
