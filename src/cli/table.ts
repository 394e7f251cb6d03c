import { DAY, HOUR, MINUTE, SECOND } from "../base/clock.ts";
import { printable } from "../base/text.ts";
import { paint } from "./terminal.ts";

/** A longer cell pushes its own row along, rather than widening every row. */
const WIDEST_COLUMN = 60;

export type Cell = string | number;

/** Numbers align right. The last column holds an error, in red. */
export function renderTable(headings: string[], rows: Cell[][]): string {
  const texts = [headings, ...rows].map((row) => row.map((cell) => printable(String(cell))));
  const widths = headings.map((_, column) =>
    texts.reduce((widest, row) => Math.max(widest, Math.min(Bun.stringWidth(row[column] ?? ""), WIDEST_COLUMN)), 0),
  );
  const lines = texts.map((row, number) => {
    const cells = row.map((text, column) => {
      if (column === row.length - 1) return number > 0 && text ? paint("red", text) : text;
      const padding = " ".repeat(Math.max(0, (widths[column] ?? 0) - Bun.stringWidth(text)));
      return typeof rows[0]?.[column] === "number" ? padding + text : text + padding;
    });
    const line = cells.join("  ").trimEnd();
    return number === 0 ? paint("bold", line) : line;
  });
  return `${lines.join("\n")}\n`;
}

const UNITS = [
  ["d", DAY],
  ["h", HOUR],
  ["m", MINUTE],
] as const;

/** As in "3m ago" and "in 40s". */
export function relativeTime(time: number, now: number): string {
  const distance = Math.abs(time - now);
  const [unit, length] = UNITS.find(([, ms]) => distance >= 2 * ms) ?? ["s", SECOND];
  const amount = `${Math.round(distance / length)}${unit}`;
  return time > now ? `in ${amount}` : `${amount} ago`;
}
