import { append } from "../../base/collections.ts";
import type { Children } from "./children.ts";
import { isElement, type XmlElement } from "./xml.ts";

const STRUCTURAL = /^(?:xmlns(?::|$)|xml:base$|[^:]*:about$)/i;

function members(element: XmlElement, children: XmlElement[]): Map<string, unknown[]> {
  const byName = new Map<string, unknown[]>();
  for (const name in element.attributes) {
    if (!STRUCTURAL.test(name)) append(byName, name.toLowerCase(), element.attributes[name]);
  }
  for (const child of children) {
    const value = jsonOf(child);
    if (value !== "") append(byName, child.name.toLowerCase(), value);
  }
  return byName;
}

const asObject = (byName: Map<string, unknown[]>) =>
  Object.fromEntries(byName.entries().map(([name, values]) => [name, values.length === 1 ? values[0] : values]));

/** Text for a plain element. Otherwise its attributes and children by name, with its own text under `text`. */
function jsonOf(element: XmlElement): unknown {
  const byName = members(element, element.children.filter(isElement));
  const text = element.children
    .filter((child) => typeof child === "string")
    .join("")
    .trim();
  if (byName.size === 0) return text;
  if (text) append(byName, "text", text);
  return asObject(byName);
}

/** An entry's attributes, and the elements that filled no field. */
export function extensionsOf(entry: XmlElement, children: Children): Record<string, unknown> | undefined {
  const unused: XmlElement[] = [];
  for (const child of children.list) if (!child.used) unused.push(child.element);
  const byName = members(entry, unused);
  return byName.size > 0 ? asObject(byName) : undefined;
}
