import { main, reportFailure } from "./cli/program.ts";

// The runtime's own report would print the error's fields, which may hold secrets.
process.on("uncaughtException", (error) => process.exit(reportFailure(error) || 1));
process.on("unhandledRejection", (error) => process.exit(reportFailure(error) || 1));

process.exit(await main(process.argv.slice(2)));
