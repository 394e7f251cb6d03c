import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseDate } from "../../src/sources/feed/dates.ts";
import { project } from "../support/binary.ts";
import { rssFeed } from "../support/feeds.ts";

test.each([
  "Thu, 14 May 2026 08:00:00 GMT",
  "Thu, 14 May 26 04:00 EDT",
  "Thursday, 14-May-2026 10:00:00 CEST",
  "Do, 14 May 2026 10:00:00 +0200 (CEST)",
  "木, 14 May 2026 17:00:00 JST",
  "Thứ năm, 14 May 2026 15:00:00 +0700",
  "Thu , 14 May 2026 08:00:00",
  "Mon,14 MAY 2026 8:00:00 UT",
  "May 14th, 2026 at 1:00 am PDT",
  "Thu May 14 08:00:00 UTC 2026",
  "Thu May 14 2026 13:30:00 GMT+0530 (India Standard Time)",
  "05/14/2026 08:00",
  "14.05.2026 08:00",
  "2026-05-14T08:00:00Z",
  "2026-05-14T08:00:00.000123Z",
  "2026-05-14 08:00",
  "2026-05-13T23:00:00-09",
  "2026-05-14T10:00:00+02:00[Europe/Paris]",
  "2026-05-14 08:00:00 +0000 UTC",
  "20260514T080000Z",
])("%s is read", (written) => expect(parseDate(written)).toBe(Date.UTC(2026, 4, 14, 8)));

test("the standard spellings are read as the general reader reads them", () => {
  const dates = fc.date({ min: new Date("1000-01-01"), max: new Date("2999-12-31"), noInvalidDate: true });
  const offsets = fc.stringMatching(/^[+-]0\d$/);
  const agree = (date, offset, weekday) => {
    const [iso, rfc] = [date.toISOString(), weekday + date.toUTCString().slice(3)];
    const spellings = [
      iso,
      iso.replace(/\.\d+/, ""),
      iso.replace("Z", `${offset}:00`),
      rfc,
      rfc.replace("GMT", `${offset}00`),
    ];
    // A leading space leaves a date to the general reader.
    for (const written of spellings) expect(parseDate(written)).toBe(parseDate(` ${written}`) ?? "a date");
  };
  fc.assert(fc.property(dates, offsets, fc.constantFrom("Mon", "Thu", "Sun"), agree), { seed: 1, numRuns: 1000 });
});

test("two-digit years turn at 50", () => {
  expect(["1 Jan 49", "1 Jan 50"].map(parseDate)).toEqual([Date.UTC(2049, 0), Date.UTC(1950, 0)]);
});

test.each([
  "yesterday",
  "2026",
  "May 2026",
  "14 May 08:00",
  "03/04/2026",
  "30 Feb 2026",
  "2026-13-01",
  "2026-05-14T25:00:00Z",
  "2026-05-14T08:00:00+99:00",
  "14 May 2026 08:00 IST",
  "0001-01-01T00:00:00Z",
])("%s is not guessed at", (written) => expect(parseDate(written)).toBeUndefined());

test("the machine's zone plays no part", async () => {
  const user = project('[[feed]]\nurl = "feed.xml"', { TZ: "Asia/Tokyo" });
  user.write("feed.xml", rssFeed({ title: "a", date: "14 May 2026 08:00" }));
  expect((await user.once()).events()).toMatchObject([{ published: "2026-05-14T08:00:00.000Z" }]);
});
