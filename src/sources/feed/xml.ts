// The element tree that both XML readers give, and the strict reader.
import { MAX_ENTITY_EXPANSION, MAX_NESTING, tooDeep, tooManyEntities } from "../../base/limits.ts";

export type XmlElement = Bun.XML.Node;
export type XmlChild = XmlElement["children"][number];

export const isElement = (child: XmlChild): child is XmlElement => typeof child !== "string" && "name" in child;

export const localName = (name: string): string => name.slice(name.indexOf(":") + 1).toLowerCase();

/** Returns undefined if the text is not well-formed, and throws if it is past a limit. */
export function tryStrictly(text: string): XmlElement | undefined {
  let root: XmlElement;
  try {
    root = Bun.XML.parse(text, { compact: false });
  } catch {
    // Runaway entities and nesting end here too. The lenient reader then names the limit.
    return undefined;
  }
  if (measure(root, 1) > text.length + MAX_ENTITY_EXPANSION) throw tooManyEntities();
  return root;
}

/** Counts a tree's characters, and checks its depth on the way. */
function measure(element: XmlElement, depth: number): number {
  if (depth > MAX_NESTING) throw tooDeep();
  let length = 1;
  for (const name in element.attributes) length += element.attributes[name]?.length ?? 0;
  for (const child of element.children) {
    if (typeof child === "string") length += child.length;
    else if (isElement(child)) length += measure(child, depth + 1);
  }
  return length;
}

/** `name` is in lower case, and matches in any. */
export function attribute(element: XmlElement, name: string): string | undefined {
  for (const written in element.attributes) {
    if (written.length === name.length && written.toLowerCase() === name) return element.attributes[written]?.trim();
  }
  return undefined;
}

export function textOf(element: XmlElement): string {
  let text = "";
  for (const child of element.children) {
    if (typeof child === "string") text += child;
    else if (isElement(child)) text += textOf(child);
  }
  return text;
}

/** Everything in an element, as one string to fingerprint. */
export function flatten(element: XmlElement): string {
  let flat = `\x01${element.name}`;
  for (const name in element.attributes) flat += `\x02${name}\x02${element.attributes[name]}`;
  flat += "\x03";
  for (const child of element.children) {
    if (typeof child === "string") flat += child;
    else if (isElement(child)) flat += flatten(child);
  }
  return `${flat}\x04`;
}

export const VOID_ELEMENTS = new Set("area base br col embed hr img input param track wbr".split(" "));

export const escapeMarkup = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** A child as HTML, which has no prefixes and no self-closing tags. */
export function asHtml(child: XmlChild): string {
  if (typeof child === "string") return escapeMarkup(child);
  if (!isElement(child)) return "";
  const name = localName(child.name);
  let html = `<${name}`;
  for (const [key, value] of Object.entries(child.attributes)) {
    if (!/^xmlns(:|$)/.test(key)) html += ` ${key.toLowerCase()}="${escapeMarkup(value).replaceAll('"', "&quot;")}"`;
  }
  return `${html}>${child.children.map(asHtml).join("")}${VOID_ELEMENTS.has(name) ? "" : `</${name}>`}`;
}
