// Runs the tests, and ends with a tally that CI can read. Arguments go to `bun test`.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installPrograms } from "./programs.ts";

installPrograms();
const folder = mkdtempSync(join(tmpdir(), "feedpipe-tally-"));
const report = join(folder, "junit.xml");
const options = ["--timeout=60000", "--reporter=junit", `--reporter-outfile=${report}`];
const { exitCode } = Bun.spawnSync([process.execPath, "test", ...options, ...process.argv.slice(2)], {
  stdio: ["ignore", "inherit", "inherit"],
});
const { attributes } = Bun.XML.parse(readFileSync(report), { compact: false });
rmSync(folder, { recursive: true });
const [failed, skipped] = [Number(attributes.failures), Number(attributes.skipped)];
console.log(`${Number(attributes.tests) - failed - skipped} passed, ${failed} failed, ${skipped} skipped`);
process.exit(exitCode === 0 && skipped === 0 ? 0 : 1);
