// Reads a feed that is not well-formed. Each entry is cut out and parsed alone, so that a bad one costs no other.
import { checkEntryCount } from "../../base/limits.ts";
import { Entities, finder, mendCharacters, repair } from "./repair.ts";
import { parseTagSoup } from "./tag-soup.ts";
import { isElement, tryStrictly, type XmlElement } from "./xml.ts";

const ROOT = /<!--|<(!doctype\s+html|html)[\s>]|<((?:[\w.-]+:)?(?:rss|feed|rdf))(?=[\s>])/gi;

interface Boundary {
  closes: boolean;
  start: number;
  end: number;
}

function findRoot(text: string): { name: string; start: number } | undefined {
  const commentEnd = finder(text, "-->");
  ROOT.lastIndex = 0;
  for (let match = ROOT.exec(text); match && !match[1]; match = ROOT.exec(text)) {
    if (match[2]) return { name: match[2], start: match.index };
    if (commentEnd(match.index) !== Infinity) ROOT.lastIndex = commentEnd(match.index);
  }
  return undefined;
}

/** Finds the entries' tags and the root's end, outside CDATA sections and comments. */
function scan(text: string, rootName: string): { boundaries: Boundary[]; rootEnd: number | undefined } {
  const prefix = /rdf$/i.test(rootName) ? "[\\w.-]+:" : RegExp.escape(rootName.replace(/[^:]*$/, ""));
  const localEntryName = /feed$/i.test(rootName) ? "entry" : "item";
  const entryName = `(?:${prefix})?${localEntryName}`;
  const tokens = new RegExp(
    `<!\\[CDATA\\[|<!--|<(/?)(${entryName})(?:\\s[^<>]*)?>|(</${RegExp.escape(rootName)}\\s*>)`,
    "gi",
  );
  const sections = {
    cdata: { next: finder(text, "<![CDATA["), end: finder(text, "]]>") },
    comment: { next: finder(text, "<!--"), end: finder(text, "-->") },
  };
  const boundaries: Boundary[] = [];
  let firstName: string | undefined;
  // A section in the channel is bounded by the first entry's start, and one in an entry by that entry's end.
  let entryEdge = finder(text, `<${localEntryName}`);
  let rootEnd: number | undefined;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [token, slash, name, endsRoot] = match;
    if (endsRoot) rootEnd = match.index;
    else if (name) {
      if (!firstName) entryEdge = finder(text, `</${name}>`);
      firstName ??= name.toLowerCase();
      if (name.toLowerCase() !== firstName || token.endsWith("/>")) continue;
      boundaries.push({ closes: slash === "/", start: match.index, end: tokens.lastIndex });
      checkEntryCount(boundaries.length / 2);
      rootEnd = undefined;
    } else {
      const section = token === "<!--" ? sections.comment : sections.cdata;
      const [end, next] = [section.end(tokens.lastIndex), section.next(tokens.lastIndex)];
      // An end that comes only after an entry's edge, and after another start, belongs to that other section.
      const unclosed = end === Infinity || (next < end && entryEdge(match.index) < next);
      if (!unclosed) tokens.lastIndex = end;
    }
  }
  return { boundaries, rootEnd };
}

/** The stretch of each entry, and where an entry begins that never ends. */
function pairUp(boundaries: Boundary[]): { spans: [start: number, end: number][]; unfinished: number | undefined } {
  const closing = boundaries.filter(({ closes }) => closes).length;
  // When the tags balance, one inside another is nested. Otherwise it follows an entry that was left open.
  const balanced = closing * 2 === boundaries.length;
  const spans: [number, number][] = [];
  let depth = 0;
  let start = 0;
  for (const boundary of boundaries) {
    if (boundary.closes) {
      if (depth === 1) spans.push([start, boundary.end]);
      depth = Math.max(0, depth - 1);
    } else if (depth > 0 && balanced) depth++;
    else {
      if (depth > 0) spans.push([start, boundary.start]);
      depth = 1;
      start = boundary.start;
    }
  }
  return { spans, unfinished: depth > 0 ? start : undefined };
}

async function parsePiece(piece: string, entities: Entities): Promise<XmlElement | undefined> {
  const repaired = repair(piece, entities);
  return tryStrictly(repaired) ?? (await parseTagSoup(repaired));
}

/** Returns undefined if the text holds no feed. */
export async function parseLeniently(served: string): Promise<{ root: XmlElement; complete: boolean } | undefined> {
  const whole = mendCharacters(served);
  const found = findRoot(whole);
  if (!found) return undefined;
  const entities = new Entities(whole.slice(0, found.start));
  const text = whole.slice(found.start);
  const { boundaries, rootEnd } = scan(text, found.name);
  const { spans, unfinished } = pairUp(boundaries);
  if (unfinished !== undefined && rootEnd !== undefined) spans.push([unfinished, rootEnd]);

  const entries: XmlElement[] = [];
  let outline = "";
  let at = 0;
  for (const [start, end] of spans) {
    const piece = text.slice(start, end);
    const entry = tryStrictly(piece) ?? (await parsePiece(piece, entities));
    if (entry) entries.push(entry);
    const between = text.slice(at, start);
    if (between.trim()) outline += between;
    at = end;
  }
  const root = await parsePiece(outline + text.slice(at, rootEnd ?? unfinished), entities);
  if (!root) return undefined;
  const channel = root.children.filter(isElement).find(({ name }) => /(^|:)channel$/i.test(name));
  const parent = /rdf$/i.test(root.name) ? root : (channel ?? root);
  parent.children = parent.children.concat(entries);
  return { root, complete: rootEnd !== undefined };
}
