import { printable } from "../base/text.ts";
import { redact } from "./secrets.ts";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
type Fields = Record<string, string | number | boolean | undefined>;

function asText(time: string, level: LogLevel, message: string, fields: Fields): string {
  const pairs = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => ` ${name}=${/^[^\s"]+$/.test(String(value)) ? value : JSON.stringify(value)}`);
  return `${time} ${level.toUpperCase().padEnd(5)} ${message}${pairs.join("")}`;
}

export class Log {
  level: LogLevel = "info";
  format: "text" | "json" = "text";

  constructor(private readonly writeLine: (line: string) => void) {}

  debug(message: string, fields?: Fields): void {
    if (this.level === "debug") this.write("debug", message, fields);
  }

  info(message: string, fields?: Fields): void {
    this.write("info", message, fields);
  }

  warn(message: string, fields?: Fields): void {
    this.write("warn", message, fields);
  }

  error(message: string, fields?: Fields): void {
    this.write("error", message, fields);
  }

  private write(level: LogLevel, rawMessage: string, rawFields: Fields = {}): void {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(this.level)) return;
    const time = new Date().toISOString();
    const message = redact(rawMessage);
    const fields: Fields = {};
    for (const [name, value] of Object.entries(rawFields)) {
      fields[name] = typeof value === "string" ? redact(value) : value;
    }
    const json = this.format === "json";
    this.writeLine(
      printable(json ? JSON.stringify({ time, level, message, ...fields }) : asText(time, level, message, fields)),
    );
  }
}
