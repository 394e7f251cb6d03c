// Field rules that all feed formats share.
import { collapse } from "../../base/text.ts";
import type { Author, Enclosure, Prose } from "../entry.ts";
import { htmlToText } from "./html-text.ts";

export const hasScheme = (url: string): boolean => /^[a-z][a-z\d+.-]*:/i.test(url);

/** A link that is absolute already, or cannot be made so, stays exactly as served. */
export function absolute(link: string, base: string | undefined): string {
  return base === undefined || hasScheme(link) ? link : (URL.parse(link, base)?.href ?? link);
}

export function htmlProse(markup: string | undefined): Prose | undefined {
  const html = markup?.trim();
  return html ? { text: htmlToText(html), html } : undefined;
}

export function plainProse(written: string | undefined): Prose | undefined {
  const text = written?.trim();
  return text ? { text, html: undefined } : undefined;
}

const isEmail = (text: string) => /^[^\s@<>()]+@[^\s@<>()]+$/.test(text);

/** Splits `email (Name)`, `Name (email)` and `Name <email>`. */
export function parseAuthor(written: string): Author | undefined {
  const text = collapse(written);
  if (!text.includes("@")) return text ? { name: text } : undefined;
  const bracket = text.endsWith(">") ? text.lastIndexOf("<") : text.endsWith(")") ? text.indexOf("(") : -1;
  const outside = (bracket < 0 ? text : text.slice(0, bracket)).trim();
  const inside = bracket < 0 ? "" : text.slice(bracket + 1, -1).trim();
  const [name, email] = isEmail(outside) && !isEmail(inside) ? [inside, outside] : [outside, inside];
  if (!isEmail(email)) return { name: text };
  return { name: name.replace(/^"(.*)"$/, "$1") || undefined, email: email.replace(/^mailto:/i, "") };
}

export function enclosure(url: string, type: string | undefined, length: unknown): Enclosure {
  return { url, type: type || undefined, length: /^\d{1,15}$/.test(String(length)) ? Number(length) : undefined };
}
