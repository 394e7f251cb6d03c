// Parses a document without the insides of its entries. Most are as they were at the last poll, and are never parsed.
import { findSpans } from "./spans.ts";
import { isElement, tryStrictly, type XmlElement } from "./xml.ts";

/** The text of the entries that an empty element stands for: neighbours with the same start tag. */
export type Pieces = Map<XmlElement, string[]>;

/** Stands for an entry's insides. No feed can know it. */
const MARKER = crypto.randomUUID().slice(-12);

/** In the order of the document. */
function findMarked(element: XmlElement, found: XmlElement[]): XmlElement[] {
  if (element.children[0] === MARKER) found.push(element);
  else for (const child of element.children) if (isElement(child)) findMarked(child, found);
  return found;
}

/** Returns undefined unless all that lies around the entries is well-formed, and has no bearing on their text. */
export function parseOutline(text: string): { root: XmlElement; pieces: Pieces } | undefined {
  const found = findSpans(text);
  if (found?.rootEnd === undefined || found.unfinished !== undefined || found.guessed) return undefined;
  if (/<!(?:ENTITY|ATTLIST)/.test(text.slice(0, found.rootStart))) return undefined;
  const runs: string[][] = [];
  let outline = "";
  let at = 0;
  let lastTag = "";
  for (const { name, start, inner, end } of found.spans) {
    const tag = text.slice(start, inner);
    if (tag !== lastTag || text.slice(at, start).trim()) {
      outline += `${text.slice(at, inner)}${MARKER}</${name}>`;
      runs.push([]);
    }
    runs.at(-1)?.push(text.slice(start, end));
    lastTag = tag;
    at = end;
  }
  const root = tryStrictly(outline + text.slice(at));
  const marked = root ? findMarked(root, []) : [];
  // A lone Atom entry may have a <feed> or <rss> of some extension inside it.
  if (root?.name !== found.rootName || marked.length !== runs.length) return undefined;
  return { root, pieces: new Map(marked.map((element, index) => [element, runs[index] as string[]])) };
}
