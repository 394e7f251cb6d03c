export const EXIT = { done: 0, failed: 1, usage: 64, later: 75, config: 78 } as const;

/** An error that ends the program with its message alone, and this exit code. */
export class Fatal extends Error {
  constructor(
    message: string,
    readonly exitCode: number,
  ) {
    super(message);
  }
}

/** The text of an error and its causes, on one line. */
export function explain(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  const { message, code, cause, errors } = error as Partial<AggregateError & { code: unknown }>;
  const inner = cause ?? errors?.[0];
  const own = message || String(code ?? "");
  const deeper = inner === undefined ? "" : explain(inner);
  if (own.includes(deeper)) return own || "unknown error";
  return own ? `${own}: ${deeper}` : deeper;
}

export const codeOf = (error: unknown): unknown => (error as { code?: unknown } | undefined)?.code;
