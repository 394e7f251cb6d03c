import type * as z from "zod";
import { EXIT, Fatal } from "../base/errors.ts";
import { plural, printable } from "../base/text.ts";
import { redact } from "../telemetry/secrets.ts";

export type KeyPath = readonly PropertyKey[];

/** Lists count from 1, as people count the blocks in a file. */
const showPath = (path: KeyPath) =>
  path.map((key, index) => (typeof key === "number" ? `[${key + 1}]` : `${index ? "." : ""}${String(key)}`)).join("");

const TOML_TYPES: Record<string, string> = { record: "table", object: "table", array: "list", int: "whole number" };

function plainly(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_value")
    return `expected one of ${issue.values.map((value) => `"${String(value)}"`).join(", ")}`;
  if (issue.code === "too_small") return `must be at least ${issue.minimum}`;
  if (issue.code !== "invalid_type") return undefined;
  if (issue.input === undefined) return "is missing";
  return issue.expected === "boolean"
    ? "expected true or false"
    : `expected a ${TOML_TYPES[issue.expected] ?? issue.expected}`;
}

export class ConfigError extends Fatal {
  constructor(file: string, problems: string[]) {
    const lines = problems.map((problem) => `\n  ${printable(redact(problem))}`);
    super(`${file} has ${plural(problems.length, "problem")}:${lines.join("")}`, EXIT.config);
  }
}

/** Collects everything that is wrong with a file, so that one run reports it all. */
export class Problems {
  private readonly found = new Set<string>();
  /** Keys whose variables are missing. Whatever else seems wrong with them follows from that. */
  private readonly unexpanded = new Set<string>();

  add(path: KeyPath, message: string): void {
    const key = showPath(path);
    if (this.unexpanded.has(key)) return;
    for (const line of message.split("\n")) this.found.add(key ? `${key}: ${line}` : line);
  }

  addUnexpanded(path: KeyPath, messages: string[]): void {
    this.add(path, messages.join("\n"));
    this.unexpanded.add(showPath(path));
  }

  /** `locate` says where in the file a key of the input stands. */
  check<T>(schema: z.ZodType<T>, input: unknown, locate: (path: KeyPath) => KeyPath): T | undefined {
    const result = schema.safeParse(input, { error: plainly });
    for (const { path, message } of result.error?.issues ?? []) this.add(locate(path), message);
    return result.data;
  }

  throwIfAny(file: string): void {
    if (this.found.size > 0) throw new ConfigError(file, [...this.found]);
  }
}
