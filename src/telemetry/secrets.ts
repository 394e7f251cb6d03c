import { unescape as percentDecode } from "node:querystring";

export const MASK = "***";
/** A shorter secret is masked only as a whole word, or it would eat into every message. */
const SHORT = 6;

const known = new Set<string>();
let pattern: RegExp | undefined;

/** From now on `redact` removes this value, as written and as URLs and JSON spell it. */
export function addSecret(value: string | undefined): void {
  if (!value || known.has(value)) return;
  const whole = value.toWellFormed();
  for (const spelling of [value, encodeURI(whole), encodeURIComponent(whole), JSON.stringify(value).slice(1, -1)]) {
    known.add(spelling);
  }
  pattern = undefined;
}

/** Every log line, stored error and rejection reason passes through here. */
export function redact(text: string): string {
  if (known.size === 0) return text;
  pattern ??= new RegExp(
    [...known]
      .sort((a, b) => b.length - a.length)
      .map((secret) => (secret.length < SHORT ? `(?<!\\w)${RegExp.escape(secret)}(?!\\w)` : RegExp.escape(secret)))
      .join("|"),
    "g",
  );
  return text.replace(pattern, MASK);
}

/** The `Authorization` value for a login, registered as a secret. */
export function basicAuth(username: string, password: string): string {
  const encoded = Buffer.from(`${username}:${password}`).toString("base64");
  addSecret(encoded);
  return `Basic ${encoded}`;
}

/** The `Authorization` value for the login inside a URL, if it has one. Its secrets are registered. */
export function loginIn(url: string): string | undefined {
  const parsed = url.includes("@") ? URL.parse(url) : null;
  if (!parsed?.username && !parsed?.password) return undefined;
  // Without a password, the user name is the token.
  const secret = parsed.password || (parsed.protocol.startsWith("http") ? parsed.username : "");
  addSecret(secret);
  addSecret(percentDecode(secret));
  return basicAuth(percentDecode(parsed.username), percentDecode(parsed.password));
}
