import { resolve } from "node:path";
import * as z from "zod";
import { isObject, type JsonObject } from "../base/json.ts";
import { table, text } from "../base/keys.ts";
import { SOURCE_TYPES } from "../sources/index.ts";
import { type Address, type FeedSettings, feedKeys, type SourceType } from "../sources/source.ts";
import { addressOf } from "./address.ts";
import type { BlockReader } from "./blocks.ts";
import type { FeedBlock, FeedConfig, SinkConfig } from "./config.ts";
import { readOpml } from "./opml.ts";
import type { KeyPath } from "./problems.ts";

const PLACE_KEYS = ["url", "urls", "opml"];
type Places = { url?: string; urls?: string[]; opml?: string };

/** Any key of any type of feed, but those that say which feed it is. */
export function defaultsSchema() {
  // The common keys come again last, since a type's own default for one of them is not that of all feeds.
  const keys = [feedKeys, ...SOURCE_TYPES.map((type) => type.keys).toReversed(), feedKeys].flatMap(Object.entries);
  const allowed = keys.filter(([key]) => key !== "name" && !PLACE_KEYS.includes(key));
  return table({
    type: text.optional(),
    ...Object.fromEntries(allowed.map(([key, schema]) => [key, z.optional(schema)])),
  });
}

const LOGIN_KEYS = ["username", "password", "tls"];

/** A block with the defaults that its type knows. Tables are merged. */
function withDefaults(block: JsonObject, defaults: JsonObject, type: SourceType): JsonObject {
  const merged: JsonObject = { ...block, type: type.type };
  // A login for web servers must not go to a broker, nor the other way round.
  const forKafka = String(defaults.type).toLowerCase() === "kafka" || "brokers" in defaults;
  for (const [key, value] of Object.entries(defaults)) {
    if (!(key in feedKeys || key in type.keys) || key === "name" || PLACE_KEYS.includes(key)) continue;
    if (LOGIN_KEYS.includes(key) && forKafka !== (type.type === "kafka")) continue;
    const own = block[key];
    merged[key] = isObject(value) && isObject(own) ? { ...value, ...own } : (own ?? value);
  }
  return merged;
}

export class FeedReader {
  private readonly byName = new Map<string, FeedConfig>();

  constructor(
    private readonly reader: BlockReader,
    private readonly sinks: Map<string, SinkConfig | undefined>,
    /** Whether `host` in HEC's envelope is this machine's name. */
    private readonly ownHostName: boolean,
  ) {}

  readAll(blocks: JsonObject[], defaults: JsonObject): FeedConfig[] {
    if (Object.keys(defaults).length > 0)
      this.reader.problems.check(defaultsSchema(), defaults, (path) => ["defaults", ...path]);
    for (const [index, block] of blocks.entries()) this.read(block, defaults, ["feed", index]);
    return [...this.byName.values()];
  }

  private read(written: JsonObject, defaults: JsonObject, at: KeyPath): void {
    const locate = (path: KeyPath): KeyPath => {
      const [key, inner] = path.map(String);
      const own = key === undefined ? {} : written[key];
      const inherited =
        key !== undefined &&
        key in defaults &&
        (own === undefined || (isObject(own) && inner !== undefined && !(inner in own)));
      return inherited ? ["defaults", ...path] : [...at, ...path];
    };
    const type = this.reader.typeOf(SOURCE_TYPES, written.type ?? defaults.type ?? "feed", locate(["type"]));
    if (!type) return;
    const merged = withDefaults(written, defaults, type);
    const { settings, tls } = this.reader.read(type.schema, merged, locate);
    const sinks = this.sinksOf(feedKeys.sinks.safeParse(merged.sinks).data, locate(["sinks"]));
    const addresses = this.addressesOf(type, settings, written, at);
    if (!settings) return;
    if (settings.format === "xml" && type.type !== "feed")
      this.reader.problems.add(locate(["format"]), "records have no XML");
    if (settings.name !== undefined && addresses.length > 1) {
      this.reader.problems.add([...at, "name"], "one name cannot serve several URLs; give each its own [[feed]]");
    } else {
      const block = { type, settings, tls, sinks };
      for (const address of addresses) this.add(block, address, at);
    }
  }

  private add(block: FeedBlock, address: Address, at: KeyPath): void {
    const { name = address.shown, index, source, sourcetype } = block.settings;
    const other = this.byName.get(name);
    if (!other) {
      const origin = {
        name,
        url: address.shown,
        host: this.ownHostName ? "" : address.host,
        index,
        source,
        sourcetype,
      };
      this.byName.set(name, { origin, address, block });
    } else if (other.block !== block || other.address.url !== address.url) {
      this.reader.problems.add(at, `another feed is called "${name}"; give each its own name`);
    }
  }

  private addressesOf(
    type: SourceType,
    settings: FeedSettings | undefined,
    written: JsonObject,
    at: KeyPath,
  ): Address[] {
    const { reader } = this;
    const locate = (url: unknown, path: KeyPath, schemes = type.schemes) =>
      typeof url === "string" && url
        ? (reader.attempt(path, () => addressOf(url, reader.variables.spansIn(url), reader.folder, schemes)) ?? [])
        : [];
    if (type.address) return settings ? [type.address(settings)] : [];
    const choices = PLACE_KEYS.filter((key) => key in type.keys);
    if (choices.length > 1 && choices.filter((key) => key in written).length !== 1) {
      reader.problems.add(at, `needs exactly one of ${choices.join(", ")}`);
    }
    const { url, urls, opml } = written as Places;
    if (Array.isArray(urls)) return urls.flatMap((one, index) => locate(one, [...at, "urls", index]));
    if (typeof opml !== "string") return [locate(url, [...at, "url"])].flat();
    // An OPML file often comes from elsewhere, so it may not name local files.
    const listed = reader.attempt([...at, "opml"], () => readOpml(resolve(reader.folder, opml))) ?? [];
    return listed.flatMap((one, index) => locate(one, [...at, "opml", index], ["http", "https"]));
  }

  private sinksOf(names: string[] | undefined, path: KeyPath): SinkConfig[] {
    const all = [...this.sinks.values()];
    if (!names) {
      const usual = all.filter((sink) => !sink?.type.forRecords);
      if (usual.length === 0 && all.length > 0)
        this.reader.problems.add(path, "is missing: sql and kafka sinks must be named");
      return usual.filter((sink) => sink !== undefined);
    }
    for (const name of names.filter((wanted) => !this.sinks.has(wanted))) {
      this.reader.problems.add(path, `there is no sink "${name}"; the sinks are ${[...this.sinks.keys()].join(", ")}`);
    }
    return [...new Set(names)].flatMap((name) => this.sinks.get(name) ?? []);
  }
}
