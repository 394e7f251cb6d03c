// What `[[feed]]` and `[sink.NAME]` blocks have in common.
import type * as z from "zod";
import { explain } from "../base/errors.ts";
import { isObject, type JsonObject } from "../base/json.ts";
import { tls as tlsKey } from "../base/keys.ts";
import { loadTls, type Tls } from "../base/tls.ts";
import { addSecret, loginIn } from "../telemetry/secrets.ts";
import type { KeyPath, Problems } from "./problems.ts";
import type { Variables } from "./variables.ts";

export class BlockReader {
  /** Blocks with the same TLS settings share them, and with them their connections. */
  private readonly loadedTls = new Map<string, Tls>();

  constructor(
    readonly folder: string,
    readonly problems: Problems,
    readonly variables: Variables,
  ) {}

  typeOf<Type extends { type: string }>(types: Type[], written: unknown, path: KeyPath): Type | undefined {
    const found = types.find(({ type }) => type === String(written).toLowerCase());
    const expected = () => `expected one of ${types.map(({ type }) => `"${type}"`).join(", ")}`;
    if (!found) this.problems.add(path, written === undefined ? `is missing; ${expected()}` : expected());
    return found;
  }

  /** Checks a block, and keeps its secrets out of all later output. */
  read<Settings>(schema: z.ZodType<Settings>, block: JsonObject, locate: (path: KeyPath) => KeyPath) {
    const { token, password, headers, proxy } = block;
    for (const secret of [token, password, ...(isObject(headers) ? Object.values(headers) : [])]) {
      if (typeof secret !== "string") continue;
      addSecret(secret);
      addSecret(/^(?:bearer|basic|token|splunk) +(.+)/i.exec(secret)?.[1]);
    }
    if (typeof proxy === "string") loginIn(proxy);
    const tls = block.tls === undefined ? undefined : this.tls(block.tls, locate(["tls"]));
    return { settings: this.problems.check(schema, block, locate), tls };
  }

  /** Runs a step that may throw, and reports its error at this key. */
  attempt<T>(path: KeyPath, step: () => T): T | undefined {
    try {
      return step();
    } catch (error) {
      this.problems.add(path, explain(error));
      return undefined;
    }
  }

  private tls(written: unknown, path: KeyPath): Tls | undefined {
    const settings = tlsKey.safeParse(written === true ? {} : written).data;
    if (!settings) return undefined;
    return this.attempt(path, () =>
      this.loadedTls.getOrInsertComputed(JSON.stringify(settings), () => loadTls(settings, this.folder)),
    );
  }
}
