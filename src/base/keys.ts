// The kinds of value that config keys take.
import { closestMatch } from "leven";
import * as z from "zod";
import { DAY, HOUR, MINUTE, SECOND } from "./clock.ts";

// Each schema runs too few times to repay the code that zod would generate for it.
z.config({ jitless: true });

function unknownKey(key: string, known: readonly string[]): string {
  return `unknown key "${key}"; the nearest known one is "${closestMatch(key.toLowerCase(), known)}"`;
}

/** A TOML table that refuses unknown keys, one line each. */
export function table<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((key) => unknownKey(key, Object.keys(shape))).join("\n")
        : "expected a table",
  });
}

/** A number with a unit, or several that add up. */
function quantity(units: Record<string, number>, expected: string) {
  const term = `(\\d+(?:\\.\\d+)?) *(${Object.keys(units).join("|")}) *`;
  const total = (written: string) =>
    written
      .matchAll(new RegExp(term, "gi"))
      .reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (units[unit.toLowerCase()] ?? 0), 0);
  const whole = new RegExp(`^ *(?:${term})+$`, "i");
  return z
    .string({ error: expected })
    .refine((written) => whole.test(written), { error: expected, abort: true })
    .transform((written) => Math.round(total(written)));
}

export const durationOrZero = quantity(
  { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY },
  'expected a duration such as "500ms", "30s", "5m", "1h30m" or "90d"',
);
export const duration = durationOrZero.refine((ms) => ms > 0, "must be longer than zero");

export const size = quantity(
  { kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30, kb: 1e3, mb: 1e6, gb: 1e9, b: 1 },
  'expected a size such as "512KB" or "32MB"',
).refine((bytes) => bytes > 0, "must be larger than zero");

export const text = z.string().min(1, "must not be empty");
export const count = z.int().min(1);

/** One of a few words, in any letter case. */
export const choice = <const Word extends string>(words: readonly [Word, ...Word[]]) =>
  z.preprocess((value) => (typeof value === "string" ? value.toLowerCase() : value), z.enum(words));

export const urlWith = (...schemes: string[]) =>
  z
    .string()
    .refine(
      (url) => schemes.includes(URL.parse(url)?.protocol.slice(0, -1) ?? ""),
      `expected a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(" or ")}`,
    );

export const httpUrl = urlWith("http", "https");

export const headerValue = z.string().regex(/^[\t\x20-\x7e\x80-\xff]*$/, "holds a character that no HTTP header can");

export const headers = z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), headerValue, {
  error: (issue) => (issue.code === "invalid_key" ? "is not a valid header name" : undefined),
});

export const indexName = z
  .string()
  .regex(/^\w[\w-]*$/, "a Splunk index name has only letters, digits, underscores and hyphens");

export const tls = table({
  ca_file: text.optional().describe("PEM certificates to trust besides the system's."),
  cert_file: text.optional().describe("A PEM client certificate."),
  key_file: text.optional().describe("The client certificate's PEM key."),
  server_name: text.optional().describe("The name to expect in the certificate, in place of the URL's host."),
  insecure: z.boolean().optional().describe("Skips certificate checks."),
})
  .optional()
  .describe("TLS settings: `ca_file`, `cert_file`, `key_file`, `server_name`, `insecure`.");

export const networkKeys = {
  proxy: z
    .union([httpUrl, z.literal(false)], { error: "expected an http:// or https:// URL, or false" })
    .optional()
    .describe("A proxy URL, or `false` for none. Unset, `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply."),
  tls,
};
