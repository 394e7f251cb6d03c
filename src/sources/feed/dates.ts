// RFC 822 and ISO 8601 as people write them. Nothing is guessed, and the machine's zone plays no part.

import { MINUTE } from "../../base/clock.ts";
import { collapse } from "../../base/text.ts";

const MONTHS = "january february march april may june july august september october november december".split(" ");

/** Hours east of UTC. Names with several common meanings, such as IST and AST, are left out; CST is RFC 822's. */
const ZONES = new Map(
  Object.entries({
    "-10": "hst",
    "-9": "akst",
    "-8": "pst akdt",
    "-7": "mst pdt",
    "-6": "cst mdt",
    "-5": "est cdt",
    "-4": "edt",
    "-3.5": "nst",
    "-3": "adt brt art",
    "-2.5": "ndt",
    "0": "z ut utc gmt wet",
    "1": "cet met mez bst west wat",
    "2": "cest mest mesz eet sast",
    "3": "eest msk eat",
    "5": "pkt",
    "7": "wib ict",
    "8": "awst hkt sgt pht",
    "9": "jst kst",
    "9.5": "acst",
    "10": "aest",
    "10.5": "acdt",
    "11": "aedt",
    "12": "nzst",
    "13": "nzdt",
  }).flatMap(([hours, names]) => names.split(" ").map((name) => [name, Number(hours) * 60] as const)),
);

const WEEKDAY = String.raw`(?:[^\d,]+, ?|[^\d\s,]+ ?)??`;
const DAY = String.raw`(?<day>\d\d?)(?:st|nd|rd|th|\.)?`;
const MONTH = String.raw`(?<month>[a-z]{3,9})\.?`;
const YEAR = String.raw`(?<year>\d{4}|\d\d)`;
const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?(?: ?(?<half>[ap])\.?m\.?)?`;
const TIME = `(?:(?:t|,? (?:at |- )?)${CLOCK})?(?<zone>.*)`;

const FORMS = [
  String.raw`(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)${TIME}`,
  `${WEEKDAY}${DAY}[ -]?${MONTH},?[ -]?${YEAR}${TIME}`,
  `${WEEKDAY}${MONTH} ${DAY},? ${YEAR}(?![\\d:])${TIME}`,
  String.raw`${WEEKDAY}${MONTH} ${DAY} ${CLOCK}(?<zone>.*) (?<year>\d{4})`,
  String.raw`${WEEKDAY}(?<year>\d{4})[-/.](?<month>\d\d?|[a-z]{3})[-/.](?<day>\d\d?)${TIME}`,
  String.raw`(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)(?:t(?<hour>\d\d):?(?<minute>\d\d):?(?<second>\d\d)?)?(?<zone>.*)`,
  String.raw`${WEEKDAY}(?<either>\d\d?)[-/.](?<other>\d\d?)[-/.](?<year>\d{4})${TIME}`,
].map((form) => new RegExp(`^${form}$`));

/** Minutes east of UTC, or NaN. A stated offset outranks a name beside it. */
function offsetOf(written: string): number {
  const zone = written.trim();
  const named = zone ? ZONES.get(zone) : 0;
  if (named !== undefined) return named;
  const offset = /^(?:gmt|utc?)? ?([+-])(\d\d?):?(\d\d)?(?: ?\(.*\)| ?\[.*\]| [a-z]+)?$/.exec(zone);
  if (!offset) return ZONES.get(zone.replace(/ ?\(.*\)$/, "") || zone.slice(1, -1)) ?? Number.NaN;
  const [, sign, hours, minutes = 0] = offset;
  if (Number(hours) > 14 || Number(minutes) > 59) return Number.NaN;
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

type Parts = Record<string, string | undefined>;

function monthAndDay({ month = "", day, either, other }: Parts): [month: number, day: number] {
  if (either === undefined)
    return [Number(month) || MONTHS.findIndex((name) => name.startsWith(month)) + 1, Number(day)];
  // 03/04 could be either way round; 13/04 and 04/04 cannot.
  const [low, high] = [Math.min(Number(either), Number(other)), Math.max(Number(either), Number(other))];
  return high > 12 || high === low ? [low, high] : [0, 0];
}

function timeOf(parts: Parts): number {
  const [month, day] = monthAndDay(parts);
  const [written, minute, second] = [Number(parts.year), Number(parts.minute ?? 0), Number(parts.second ?? 0)];
  const year = parts.year?.length === 2 ? written + (written < 50 ? 2000 : 1900) : written;
  const onDial = Number(parts.hour ?? 0);
  const hour = parts.half && onDial <= 12 ? (onDial % 12) + (parts.half === "p" ? 12 : 0) : onDial;
  const dayExists = day >= 1 && Date.UTC(year, month - 1, day) < Date.UTC(year, month, 1);
  const timeExists = (hour < 24 && minute < 60 && second <= 60) || (hour === 24 && minute + second === 0);
  if (year < 1000 || month < 1 || month > 12 || !dayExists || !timeExists) return Number.NaN;
  const ms = parts.fraction ? Number(parts.fraction.slice(0, 3).padEnd(3, "0")) : 0;
  return Date.UTC(year, month - 1, day, hour, minute, second, ms) - offsetOf(parts.zone ?? "") * MINUTE;
}

/** The two standard spellings, on days that every month has. The runtime reads them several times faster. */
const STANDARD =
  /^(?:[12]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{3})?(?:Z|[+-]0\d:00)|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun), (?:0[1-9]|1\d|2[0-8]) (?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec) [12]\d{3} (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d (?:GMT|[+-]0\d00))$/;

/** Milliseconds since the epoch, or undefined if the text is not surely a date. */
export function parseDate(written: string | undefined): number | undefined {
  if (!written || written.length > 100) return undefined;
  if (STANDARD.test(written)) return Date.parse(written);
  const text = collapse(written).toLowerCase();
  for (const form of FORMS) {
    const parts = form.exec(text)?.groups;
    const time = parts ? timeOf(parts) : Number.NaN;
    if (!Number.isNaN(time)) return time;
  }
  return undefined;
}
