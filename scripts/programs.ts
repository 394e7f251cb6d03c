// The servers that the tests run for real. A missing one is installed, or the tests fail: none is skipped.
import { globSync } from "node:fs";

const ELSEWHERE = ["/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/{opt/homebrew,usr/local}/opt/postgresql*/bin"];
const PACKAGES = {
  initdb: { apt: "postgresql", brew: "postgresql" },
  kcat: { apt: "kcat", brew: "kcat" },
  openssl: { apt: "openssl", brew: "openssl" },
};

const find = (name: string) =>
  Bun.which(name, { PATH: [...globSync(ELSEWHERE).sort().reverse(), process.env.PATH].join(":") });

/** The path of a program. */
export function program(name: string): string {
  const path = find(name);
  if (!path) throw new Error(`${name} is not installed; npm test installs it`);
  return path;
}

function installCommands(missing: { apt: string; brew: string }[]): string[][] {
  if (Bun.which("brew")) return [["brew", "install", ...missing.map(({ brew }) => brew)]];
  if (!Bun.which("apt-get")) return [];
  const apt = [
    ...(process.getuid?.() === 0 ? [] : ["sudo"]),
    "env",
    "DEBIAN_FRONTEND=noninteractive",
    "apt-get",
    "-qq",
  ];
  return [
    [...apt, "update"],
    [...apt, "install", "-y", "--no-install-recommends", ...missing.map((names) => names.apt)],
  ];
}

export function installPrograms(): void {
  const missing = () => Object.entries(PACKAGES).flatMap(([name, packages]) => (find(name) ? [] : packages));
  const names = () => missing().map(({ apt }) => apt);
  if (names().length === 0) return;
  console.error(`the tests need ${names().join(", ")}; installing`);
  for (const command of installCommands(missing())) Bun.spawnSync(command, { stdio: ["inherit", "ignore", "inherit"] });
  if (names().length > 0)
    throw new Error(`cannot install ${names().join(", ")}; install by hand, and run the tests again`);
}
