import { DAY, HOUR, MINUTE, SECOND } from "../base/clock.ts";
import { printable } from "../base/text.ts";
import { paint, screenWidth } from "./terminal.ts";

/** A longer name gives way, rather than widening every row. */
const WIDEST_NAME = 100;
const GAP = "  ";

export type Cell = string | number;

/**
 * The first column holds a name and the last an error, in red. Numbers align right.
 * On a `screen` of so many columns, a name or error that does not fit gets a line of its own. Otherwise a row is one line.
 */
export function renderTable(headings: string[], rows: Cell[][], screen = screenWidth()): string {
  const texts = [headings, ...rows].map((row) => row.map((cell) => printable(String(cell))));
  const widths = headings.map((heading, column) =>
    column === headings.length - 1
      ? heading.length
      : texts.reduce((widest, row) => Math.max(widest, Bun.stringWidth(row[column] ?? "")), 0),
  );
  const room = widths.slice(1).reduce((left, width) => left - GAP.length - width, screen || Infinity);
  const nameWidth = Math.max(headings[0]?.length ?? 0, Math.min(widths[0] ?? 0, WIDEST_NAME, room));
  widths[0] = nameWidth;
  const pad = (text: string, column: number) => {
    const padding = " ".repeat(Math.max(0, (widths[column] ?? 0) - Bun.stringWidth(text)));
    return typeof rows[0]?.[column] === "number" ? padding + text : text + padding;
  };
  const lines = texts.flatMap(([name = "", ...cells], number) => {
    const error = cells.pop() ?? "";
    const above = screen && Bun.stringWidth(name) > nameWidth ? [name] : [];
    const line = [above.length > 0 ? "" : name, ...cells].map(pad).join(GAP);
    if (number === 0) return paint("bold", line + GAP + error);
    if (!error) return [...above, line.trimEnd()];
    if (!screen || Bun.stringWidth(line + GAP + error) <= screen) return [...above, line + GAP + paint("red", error)];
    const below = Bun.wrapAnsi(error, screen - GAP.length, { hard: true }).split("\n");
    return [...above, line, ...below.map((part) => GAP + paint("red", part))];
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
