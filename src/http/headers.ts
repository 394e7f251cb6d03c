import { STATUS_CODES } from "node:http";
import { SECOND } from "../base/clock.ts";

export type ReplyHeaders = Record<string, string | string[] | undefined>;

export function header(headers: ReplyHeaders, name: string): string | undefined {
  const value = headers[name];
  return Array.isArray(value) ? value[0] : value;
}

/** A header that may be repeated, as one comma-separated list. */
export const headerList = (headers: ReplyHeaders, name: string): string => String(headers[name] ?? "");

export function retryAfterMs(headers: ReplyHeaders, now: number): number | undefined {
  const value = header(headers, "retry-after")?.trim();
  if (!value) return undefined;
  if (/^\d+(\.\d+)?$/.test(value)) return Number(value) * SECOND;
  // Measured against the server's own clock where it gives one, since the two may differ.
  const wait = httpDate(value) - (httpDate(header(headers, "date") ?? "") || now);
  return wait > 0 ? wait : undefined;
}

/** HTTP dates are in GMT, though the oldest of the three forms does not say so. */
const httpDate = (value: string): number => Date.parse(/ \d{4}$/.test(value) ? `${value} GMT` : value);

export function freshForMs(headers: ReplyHeaders): number | undefined {
  const directives = headerList(headers, "cache-control");
  if (!directives || /no-cache|no-store/i.test(directives)) return undefined;
  const maxAge = /(?:^|[\s,])max-age="?(\d+)/i.exec(directives)?.[1];
  return maxAge ? Math.max(0, Number(maxAge) - (Number(header(headers, "age")) || 0)) * SECOND : undefined;
}

export function charsetOf(headers: ReplyHeaders): string | undefined {
  return /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(header(headers, "content-type") ?? "")?.[1];
}

/** The target of `Link: <…>; rel="next"`, as written. */
export function nextLink(headers: ReplyHeaders): string | undefined {
  const links = headerList(headers, "link").matchAll(/<([^<>]*)>([^<]*)/g);
  return links.find(([, , parameters = ""]) =>
    /;\s*rel\s*=\s*(?:"(?:[^"]* )?next[" ]|next\s*(?:[;,]|$))/i.test(parameters),
  )?.[1];
}

export const describeStatus = (status: number): string => `HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim();

export function lowerCaseNames(headers: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}
