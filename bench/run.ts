// Runs the named benchmarks, or all, one after another. Usage: npm run bench [-- NAME...]
import { join } from "node:path";
import { installPrograms } from "../scripts/programs.ts";

const ALL = "polls footprint documents connectors expressions acks outage soak csv table cluster scale".split(" ");

const names = process.argv.length > 2 ? process.argv.slice(2) : ALL;
const unknown = names.find((name) => !ALL.includes(name));
if (unknown) {
  console.error(`there is no benchmark "${unknown}"; they are ${ALL.join(", ")}`);
  process.exit(64);
}
installPrograms();
const missed = names.filter((name) => {
  console.log(`\n== ${name}`);
  const command = [process.execPath, join(import.meta.dir, `${name}.ts`)];
  return !Bun.spawnSync(command, { stdio: ["ignore", "inherit", "inherit"] }).success;
});
if (missed.length > 0) console.error(`\nfailed or missed a target: ${missed.join(", ")}`);
process.exit(missed.length > 0 ? 1 : 0);
