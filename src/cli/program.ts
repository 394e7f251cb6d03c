import { Command, CommanderError, Option } from "commander";
import { closestMatch } from "leven";
import { version } from "../../package.json";
import { codeOf, EXIT, explain, Fatal } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import { loadConfig } from "../config/load.ts";
import { redact } from "../telemetry/secrets.ts";
import { check } from "./check.ts";
import { runDaemon } from "./daemon.ts";
import { forget } from "./forget.ts";
import { health } from "./health.ts";
import { migrate } from "./migrate.ts";
import { runOnce } from "./once.ts";
import { preview } from "./preview.ts";
import { rejected } from "./rejected.ts";
import { logAsConfigured, services } from "./services.ts";
import { status } from "./status.ts";
import { writeError } from "./terminal.ts";

const EXIT_CODES = `
Exit codes: 0 done; 1 a feed failed or an event was rejected; 64 wrong usage;
75 events are still queued, or another feedpipe holds the state; 78 bad configuration.`;

function run(file: string, { once }: { once?: boolean }): Promise<number> {
  const config = loadConfig(file);
  logAsConfigured(config);
  return once ? runOnce(config) : runDaemon(file, config);
}

function refuse(word: string, program: Command): never {
  const nearest = closestMatch(
    word,
    program.commands.map((command) => command.name()),
    { maxDistance: 3 },
  );
  const problem = nearest ? `unknown command "${word}"; the nearest is "${nearest}"` : "too many arguments";
  throw new Fatal(`${problem}. Run feedpipe --help for the usage.`, EXIT.usage);
}

function buildProgram(finish: (exitCode: Promise<number>) => Promise<void>): Command {
  const program = new Command("feedpipe")
    .description("Polls feeds, and delivers each new entry once to Splunk HEC and other sinks.")
    .usage("<config> [--once] | <command>")
    .version(version)
    .exitOverride()
    .enablePositionalOptions()
    .showHelpAfterError("Run feedpipe --help for the usage.")
    .addHelpText("after", EXIT_CODES)
    .argument("<config>", "the TOML config file; runs the daemon")
    .option("--once", "poll every feed once, deliver, and exit")
    .helpCommand(true)
    .action((file, options) => finish(program.args.length > 1 ? refuse(file, program) : run(file, options)));
  const command = (name: string, description: string) =>
    program.command(name).description(description).argument("<config>", "the TOML config file");

  command("check", "report every problem in a config")
    .option("--connect", "also try each feed and each sink's credentials; sends no event")
    .action((file, options) => finish(check(file, options)));
  program
    .command("preview")
    .description("print a feed's events; touches no state and no sink")
    .argument("<url|file|config>", "a feed, or a config file with --feed")
    .option("--feed <name>", "the feed of the config to show")
    .action((target, options) => finish(preview(target, options)));
  command("status", "show each feed and each sink's queue")
    .option("--json", "print JSON")
    .action((file, options) => finish(status(file, options)));
  command("rejected", "print the rejected events as JSON lines")
    .option("--retry", "queue them again")
    .option("--sink <name>", "with --retry: only this sink's, and give it those of removed sinks")
    .addOption(new Option("--drop", "delete them").conflicts("retry"))
    .action((file, options) => finish(rejected(file, options)));
  command("forget", "clear one feed's memory, so that all it lists is sent again")
    .argument("<feed>", "the feed's name")
    .action((file, feed) => finish(forget(file, feed)));
  command("migrate", "move the LevelDB state into the config's state_url")
    .option("--from <folder>", "the state folder, if it is not the config's")
    .action((file, options) => finish(migrate(file, options)));
  command("health", "exit 0 if the daemon runs and is healthy").action((file) => finish(health(file)));
  // Last, or the commands would inherit it.
  return program.allowExcessArguments();
}

export function reportFailure(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  // Whoever read the output, such as `head`, has seen enough.
  if (codeOf(error) === "EPIPE") return EXIT.done;
  if (services.log.format === "json") services.log.error(explain(error));
  else writeError(`feedpipe: ${redact(explain(error)).replace(/[^\n]+/g, printable)}`);
  return error instanceof Fatal ? error.exitCode : EXIT.failed;
}

/** Returns the exit code. */
export async function main(args: string[]): Promise<number> {
  let exitCode: number = EXIT.done;
  const program = buildProgram(async (work) => {
    exitCode = await work;
  });
  return program.parseAsync(args, { from: "user" }).then(() => exitCode, reportFailure);
}
