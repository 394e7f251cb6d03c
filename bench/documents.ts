// Large documents, to show that cost grows in step with size. Usage: npx bun bench/documents.ts
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { project, report } from "./support/runner.ts";

const HTML = "<p>The <b>north</b> berth is closed for dredging until further notice.</p>".repeat(16);
const ESCAPED = Bun.escapeHTML(HTML);

const item = (n: number, id: string, description: string) =>
  `<item><guid>${id}</guid><title>Notice ${n}</title><link>https://example.org/${n}</link>` +
  `<pubDate>${new Date(n * 60_000).toUTCString()}</pubDate><description>${description}</description></item>\n`;

const wellFormed = (n: number) => item(n, `id-${n}`, ESCAPED);
// Every item is faulty, and an unclosed element sends each to the slowest reader.
const illFormed = (n: number) => item(n, `id-${n}`, `R&D&nbsp;<font size=2>${ESCAPED}`);
const sharingAnId = (n: number) => item(n, "same", "Closed");
const filling = (bytes: number) => Math.floor(bytes / illFormed(10_000).length);

const CASES: [name: string, count: number, write: (n: number) => string][] = [
  ["well-formed", filling(3e6), wellFormed],
  ["well-formed", filling(30e6), wellFormed],
  ["ill-formed", filling(3e6), illFormed],
  ["ill-formed", filling(30e6), illFormed],
  ["one shared id", 20_000, sharingAnId],
];

const rows = [];
let isExact = true;
for (const [document, count, write] of CASES) {
  const app = project('[[feed]]\nurl = "feed.xml"');
  for (const [poll, length] of Object.entries({ first: count, "one new entry": count + 1 })) {
    const text = `<rss><channel>${Array.from({ length }, (_, n) => write(n)).join("")}</channel></rss>`;
    writeFileSync(join(app.folder, "feed.xml"), text);
    rows.push({ document, MB: Math.round(text.length / 1e6), entries: length, poll, ...(await app.once()) });
    isExact &&= (await app.status()).feeds[0].entries === length;
  }
}
report(rows, { "each entry is sent once": isExact });
