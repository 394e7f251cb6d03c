// The ways in which Atom and RSS hold text: plain, escaped HTML, inline XHTML and base64.
import { collapse } from "../../base/text.ts";
import type { Prose } from "../entry.ts";
import type { Child } from "./children.ts";
import { htmlProse, plainProse } from "./fields.ts";
import { htmlToTitle } from "./html-text.ts";
import { asHtml, attribute, isElement, localName, textOf, type XmlChild, type XmlElement } from "./xml.ts";

interface Written {
  isHtml: boolean;
  value: string;
}

/** Escaped HTML, which may have real elements mixed in. */
const mixedHtml = ({ children }: XmlElement) =>
  children.reduce((html: string, child) => html + (typeof child === "string" ? child : asHtml(child)), "");

/** Atom wraps inline XHTML in a div that is no part of it. */
function inlineXhtml({ children }: XmlElement): string {
  const [only, ...others] = children.filter((child) => (typeof child === "string" ? child.trim() : isElement(child)));
  const wrapped = only !== undefined && isElement(only) && others.length === 0 && localName(only.name) === "div";
  return (wrapped ? only.children : children).map((child: XmlChild) => asHtml(child)).join("");
}

function atomText(element: XmlElement): Written | undefined {
  const type = attribute(element, "type")?.toLowerCase() || "text";
  const mode = attribute(element, "mode")?.toLowerCase();
  const isHtml = type.includes("html");
  const isXml = /[/+]xml/.test(type);
  if (mode === "base64") return { isHtml, value: Buffer.from(textOf(element), "base64").toString() };
  if (type.includes("/") && !isHtml && !isXml && !type.startsWith("text/")) {
    // Any other media type is in base64. It is kept if it turns out to be text.
    const value = Buffer.from(textOf(element), "base64").toString();
    return /[\0-\x08\ufffd]/.test(value) ? undefined : { isHtml: false, value };
  }
  const hasElements = element.children.some(isElement);
  if (mode === "escaped" || !hasElements) return { isHtml, value: textOf(element) };
  return { isHtml: true, value: isHtml && !type.includes("xhtml") ? mixedHtml(element) : inlineXhtml(element) };
}

function written({ name, element }: Child, isAtom: boolean): Written | undefined {
  if (name.startsWith("atom:") || (isAtom && !name.includes(":"))) return atomText(element);
  if (name.startsWith("media:") && attribute(element, "type") !== "html" && !/<\/|<br|&\w+;/.test(textOf(element))) {
    return { isHtml: false, value: textOf(element) };
  }
  return { isHtml: true, value: mixedHtml(element) };
}

export function proseOf(child: Child, isAtom: boolean): Prose | undefined {
  const text = written(child, isAtom);
  return text && (text.isHtml ? htmlProse(text.value) : plainProse(text.value));
}

export function titleOf(child: Child, isAtom: boolean): string | undefined {
  const text = written(child, isAtom);
  return (text && (text.isHtml ? htmlToTitle(text.value) : collapse(text.value))) || undefined;
}
