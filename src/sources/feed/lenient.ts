// Reads a feed that is not well-formed. Each entry is cut out and parsed alone, so that a bad one costs no other.
import { Entities, mendCharacters, repair } from "./repair.ts";
import { findSpans } from "./spans.ts";
import { parseTagSoup } from "./tag-soup.ts";
import { isElement, tryStrictly, type XmlElement } from "./xml.ts";

/** For a piece that the strict reader refuses. */
export async function parseMended(piece: string, entities: Entities): Promise<XmlElement | undefined> {
  const mended = mendCharacters(piece);
  const untouched = mended === piece ? undefined : tryStrictly(mended);
  if (untouched) return untouched;
  const repaired = repair(mended, entities);
  return tryStrictly(repaired) ?? (await parseTagSoup(repaired));
}

/** Returns undefined if the text holds no feed. */
export async function parseLeniently(served: string): Promise<{ root: XmlElement; complete: boolean } | undefined> {
  const text = mendCharacters(served);
  const found = findSpans(text);
  if (!found) return undefined;
  const { rootStart, rootEnd, spans, unfinished } = found;
  const entities = new Entities(text.slice(0, rootStart));
  const leftOpen = unfinished !== undefined && rootEnd !== undefined ? [{ start: unfinished, end: rootEnd }] : [];

  const entries: XmlElement[] = [];
  let outline = "";
  let at = rootStart;
  for (const { start, end } of [...spans, ...leftOpen]) {
    const piece = text.slice(start, end);
    const entry = tryStrictly(piece) ?? (await parseMended(piece, entities));
    if (entry) entries.push(entry);
    const between = text.slice(at, start);
    if (between.trim()) outline += between;
    at = end;
  }
  const root = await parseMended(outline + text.slice(at, rootEnd ?? unfinished), entities);
  if (!root) return undefined;
  const channel = root.children.filter(isElement).find(({ name }) => /(^|:)channel$/i.test(name));
  const parent = /rdf$/i.test(root.name) ? root : (channel ?? root);
  parent.children = parent.children.concat(entries);
  return { root, complete: rootEnd !== undefined };
}
