// A real PostgreSQL on loopback, in a temporary folder.
import { execFileSync } from "node:child_process";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { program } from "../../scripts/programs.ts";
import { unusedPort } from "./servers.ts";

export const PASSWORD = "hush-hush-hush";

/** PostgreSQL refuses to run as root. */
function owner() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: id("-u"), gid: id("-g") };
}

/** Call `remove` when done. `settings` are lines for postgresql.conf. */
export function startPostgres(settings = "fsync = off") {
  const folder = mkdtempSync(join(tmpdir(), "feedpipe-postgres-"));
  const [data, port, user] = [join(folder, "data"), unusedPort(), owner()];
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const run = (name, ...args) => execFileSync(program(name), args, { ...user, cwd: folder, stdio: "pipe" });
  const control = (...args) => run("pg_ctl", "-D", data, "-l", join(folder, "log"), "-w", ...args);
  writeFileSync(join(folder, "password"), PASSWORD);
  run(
    "initdb",
    "-D",
    data,
    "-U",
    "tester",
    "-A",
    "scram-sha-256",
    "--pwfile=password",
    "-E",
    "UTF8",
    "--no-locale",
    "--no-sync",
  );
  const network = `listen_addresses = '127.0.0.1'\nport = ${port}\nunix_socket_directories = ''`;
  writeFileSync(join(data, "postgresql.auto.conf"), `${network}\n${settings}\n`);

  let running = false;
  let databases = 0;
  const connect = (name) => {
    const url = `postgres://tester:${PASSWORD}@127.0.0.1:${port}/${name}`;
    /** Each statement has a connection of its own, so that it works after a restart. */
    const query = async (text, values = undefined) => {
      await using sql = new Bun.SQL({ url, max: 1 });
      return [...(await sql.unsafe(text, values))];
    };
    return { url, name, query };
  };
  const server = {
    port,
    folder,
    start() {
      if (!running) control("start");
      running = true;
    },
    /** `immediate` is a crash. */
    stop(mode = "fast") {
      if (running) control("stop", "-m", mode);
      running = false;
    },
    /** A new, empty database: `{ url, name, query(text, values) }`. */
    async database(setUp = "") {
      server.start();
      const name = `test${++databases}`;
      await connect("postgres").query(`create database ${name}`);
      const database = connect(name);
      if (setUp) await database.query(setUp);
      return database;
    },
    remove() {
      server.stop("immediate");
      rmSync(folder, { recursive: true, force: true });
    },
  };
  server.start();
  return server;
}
