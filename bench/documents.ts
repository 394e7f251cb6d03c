// Times dist/feedpipe on large documents, to show that cost grows in step with size.
// Run `npm run build`, then `npx bun bench/documents.ts`.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const BINARY = join(import.meta.dir, "../dist/feedpipe");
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

function poll(folder: string, document: string, expected: number) {
  writeFileSync(join(folder, "feed.xml"), document);
  const started = performance.now();
  const run = Bun.spawnSync([BINARY, join(folder, "config.toml"), "--once"], { stdout: "ignore" });
  const seconds = (performance.now() - started) / 1000;
  const log = run.stderr.toString();
  if (!run.success || !log.includes(`"delivered":${expected},`)) throw new Error(`expected ${expected} events: ${log}`);
  const { cpuTime, maxRSS } = run.resourceUsage;
  return `${seconds.toFixed(2)} s, ${(Number(cpuTime.total) / 1e6).toFixed(2)} s CPU, ${Math.round(maxRSS / 1e6)} MB`;
}

console.log("| Document | MB | Entries | First poll | One new entry |\n|---|---|---|---|---|");
for (const [name, count, write] of CASES) {
  const folder = mkdtempSync(join(tmpdir(), "feedpipe-bench-"));
  const feed = (length: number) =>
    `<rss><channel>${Array.from({ length }, (_, n) => write(n)).join("")}</channel></rss>`;
  try {
    writeFileSync(join(folder, "config.toml"), 'log_format = "json"\n[[feed]]\nurl = "feed.xml"\n');
    const document = feed(count);
    const [first, next] = [poll(folder, document, count), poll(folder, feed(count + 1), 1)];
    console.log(`| ${name} | ${(document.length / 1e6).toFixed(1)} | ${count} | ${first} | ${next} |`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
