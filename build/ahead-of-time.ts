// Ahead-of-time code starts sooner and takes less CPU and memory, and lets Bun leave out parts of itself.

/**
 * Parts of Bun that feedpipe never calls. `trim` would keep them, since it cannot see through the libraries' dynamic
 * code. The build does not check this list: a call to a part that is on it fails at run time, with ERR_FEATURE_REMOVED.
 */
const UNUSED: Bun.Build.TrimFeature[] = [
  // Running or building other code.
  ...(["interpreter", "bundler", "macros", "plugin", "module-graph", "test", "inspector", "shell"] as const),
  // Protocols and stores.
  ...(["http3", "websocket", "redis", "s3", "sqlite", "secrets"] as const),
  // Formats. The config is read by smol-toml.
  ...(["archive", "image", "html-rewriter", "markdown", "yaml", "toml", "json5", "jsonc", "jsonl"] as const),
  // Tools for other kinds of program.
  ...([
    "webview",
    "terminal",
    "cron",
    "password",
    "csrf",
    "fs-router",
    "url-pattern",
    "semver",
    "diff",
    "color",
  ] as const),
];

// `functionSource: false` would save 5 MB more, but JSONata's partial application, as in $substring(?, 0, 2), reads
// the parameters from a function's source.
export const AHEAD_OF_TIME = {
  aot: true,
  trim: { remove: UNUSED },
  // zod tries `new Function`, and does without it on an EvalError.
  disallowCodeGenerationFromStrings: true,
};
