// Works out where a feed lies, and how to name it without its secrets.
import { resolve } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { fileURLToPath } from "node:url";
import type { Address } from "../sources/source.ts";
import { addSecret, loginIn, MASK } from "../telemetry/secrets.ts";
import type { Span } from "./variables.ts";

const SECRET_PARAMETER = /(?<=[?&](?:\w*_|ssl)?(?:token|api_?key|password|secret)=)[^&#]+/gi;
/** Long enough to be a token and nothing else, wherever it turns up. */
const TOKEN_LIKE = /^[\w%.~+/=-]{16,}$/;

/** The stretches of a URL's query that are secret: what variables gave, and parameters named like `token`. */
function secretSpans(url: string, fromVariables: Span[]): Span[] {
  const queryStart = url.indexOf("?") + 1;
  if (queryStart === 0) return [];
  const named = url
    .matchAll(SECRET_PARAMETER)
    .map(({ index, 0: value }) => ({ start: index, end: index + value.length, written: MASK }));
  const all = [...fromVariables.map((span) => ({ ...span, start: Math.max(span.start, queryStart) })), ...named];
  return all.filter(({ start, end }) => start < end).sort((a, b) => a.start - b.start);
}

/** Registers the values that the spans touch, and returns a pattern that finds them in a reply. */
function registerQuery(url: string, spans: Span[]): RegExp | undefined {
  if (spans.length === 0) return undefined;
  const patterns = new Set<string>();
  for (const { index, 0: pair } of url.matchAll(/(?<=[?&])[^&#]+/g)) {
    const inside = spans.filter(({ start, end }) => start < index + pair.length && end > index);
    if (inside.length === 0) continue;
    const name = pair.slice(0, pair.indexOf("=") + 1);
    const value = pair.slice(name.length);
    const sent = new URL(`http://host/?${value}`).search.slice(1);
    for (const spelling of [value, sent, percentDecode(value), encodeURIComponent(percentDecode(value))].filter(
      Boolean,
    )) {
      addSecret(spelling);
      const escaped = RegExp.escape(spelling);
      patterns.add(TOKEN_LIKE.test(spelling) ? escaped : `(?<=${RegExp.escape(name || "?")})${escaped}(?![\\w%.~-])`);
    }
  }
  for (const { start, end } of spans) addSecret(url.slice(start, end));
  return patterns.size > 0 ? new RegExp([...patterns].join("|"), "g") : undefined;
}

/** Keeps a URL's login, and the secrets in its query, out of all later output. */
export function registerSecretsIn(url: string, fromVariables: Span[]): void {
  loginIn(url);
  registerQuery(url, secretSpans(url, fromVariables));
}

function withoutSecrets(url: string, spans: Span[]): string {
  let shown = "";
  let at = 0;
  for (const { start, end, written } of spans) {
    if (start >= at) shown += url.slice(at, start) + written;
    at = Math.max(at, end);
  }
  shown += url.slice(at);
  return shown.includes("@") ? shown.replace(/^([^/]*\/\/)[^/?#]*@/, "$1") : shown;
}

/** Throws if `written` is neither a path nor a URL of one of these schemes. */
export function addressOf(written: string, fromVariables: Span[], folder: string, schemes: readonly string[]): Address {
  const scheme = /^\s*([a-z][a-z\d+.-]*):\/\//i.exec(written)?.[1]?.toLowerCase() ?? "file";
  if (!schemes.includes(scheme)) {
    const forms = schemes.map((known) => (known === "file" ? "a path" : `a ${known}:// URL`));
    throw new Error(`expected ${forms.join(" or ")}`);
  }
  const spans = secretSpans(written, fromVariables);
  const secrets = registerQuery(written, spans);
  const shown = withoutSecrets(written, spans).trim();
  if (scheme === "file") {
    // A URL that lost its scheme would be taken for a path, and shown with its secrets in errors.
    if (/^https?:|^www\.|\?.*=/i.test(written)) throw new Error("a URL starts with http:// or https://");
    const url = /^file:\/\//i.test(written) ? fileURLToPath(written) : resolve(folder, written);
    return { url, shown, secrets, host: "" };
  }
  const host = URL.parse(written)?.hostname;
  if (host === undefined) throw new Error("is not a valid URL; special characters in a password need %-escapes");
  loginIn(written);
  return { url: written, shown, secrets, host };
}
