// Expands `${VAR}`, `${VAR:-default}`, `${file:PATH}` and `$$` inside strings, after the TOML is parsed.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { explain } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { decodeText } from "../base/text.ts";
import type { KeyPath, Problems } from "./problems.ts";

/** JSONata and SQL have their own uses for the dollar. */
const CODE_KEYS = new Set(["filter", "transform", "identity", "entries", "when", "body", "key", "query"]);

/** The stretch of an expanded string that one variable gave. */
export interface Span {
  start: number;
  end: number;
  written: string;
}

export class Variables {
  private readonly spans = new Map<string, Span[]>();

  constructor(
    private readonly environment: Record<string, string | undefined>,
    private readonly folder: string,
    private readonly problems: Problems,
  ) {}

  spansIn(expanded: string): Span[] {
    return this.spans.get(expanded) ?? [];
  }

  expand(value: unknown, path: KeyPath): unknown {
    if (typeof value === "string") return value.includes("$") ? this.expandText(value, path) : value;
    if (value instanceof Date) return value.toISOString();
    if (Array.isArray(value)) return value.map((member, index) => this.expand(member, [...path, index]));
    if (!isObject(value)) return value;
    const isBlock = path[0] === "defaults" ? path.length === 1 : path.length === 2 && path[0] !== "hec";
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [
        key,
        isBlock && CODE_KEYS.has(key) ? member : this.expand(member, [...path, key]),
      ]),
    );
  }

  private expandText(text: string, path: KeyPath): string {
    const spans: Span[] = [];
    const failures: string[] = [];
    let growth = 0;
    const expanded = text.replace(
      /\$\$|\$\{((?:\$\{[^}]*\}|[^}])*)(\}?)/g,
      (written, inside: string | undefined, brace, offset: number) => {
        let value = "$";
        try {
          if (inside !== undefined) {
            if (!brace) throw new Error('"${" has no closing brace; write "$$" for a dollar');
            value = this.lookUp(inside);
            spans.push({
              start: offset + growth,
              end: offset + growth + value.length,
              written: `\${${inside.split(":-")[0]}}`,
            });
          }
        } catch (error) {
          failures.push(explain(error));
          value = written;
        }
        growth += value.length - written.length;
        return value;
      },
    );
    if (failures.length > 0) this.problems.addUnexpanded(path, failures);
    else
      this.spans.set(
        expanded,
        [...this.spansIn(expanded), ...spans].sort((a, b) => a.start - b.start),
      );
    return expanded;
  }

  private lookUp(inside: string): string {
    if (inside.startsWith("file:")) {
      const path = inside.slice(5).replace(/\$\{([^}]*)\}/g, (_, inner: string) => this.lookUp(inner));
      return decodeText(readFileSync(resolve(this.folder, path))).replace(/\r?\n$/, "");
    }
    const [, name, fallback] = /^([A-Za-z_]\w*)(?::-(.*))?$/s.exec(inside) ?? [];
    if (!name) throw new Error('expected ${NAME}, ${NAME:-default} or ${file:PATH}; write "$$" for a dollar');
    const value = fallback === undefined ? this.environment[name] : this.environment[name] || fallback;
    if (value === undefined) throw new Error(`the environment variable ${name} is not set`);
    return value;
  }
}
