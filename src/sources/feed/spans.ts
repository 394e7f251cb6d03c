// Finds where a document's entries lie, without parsing it.
import { checkEntryCount } from "../../base/limits.ts";
import { finder } from "./repair.ts";

const ROOT = /<!--|<(!doctype\s+html|html)[\s>]|<((?:[\w.-]+:)?(?:rss|feed|rdf))(?=[\s>])/gi;

/** It is a constant, so that it is compiled ahead of time. */
const TOKENS =
  /<(?:!\[CDATA\[|!--|(\/?)((?:[\w.-]+:)?(?:item|entry))(?:\s[^<>]*)?>|\/((?:[\w.-]+:)?(?:rss|feed|rdf))\s*>)/gi;

export interface Span {
  name: string;
  start: number;
  /** Where its start tag ends. */
  inner: number;
  end: number;
}

interface Boundary {
  name: string;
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
function scan(
  text: string,
  writtenRoot: string,
  from: number,
): { boundaries: Boundary[] } & Pick<Spans, "rootEnd" | "guessed"> {
  const rootName = writtenRoot.toLowerCase();
  const localEntryName = rootName.endsWith("feed") ? "entry" : "item";
  const prefixed = rootName.slice(0, rootName.indexOf(":") + 1) + localEntryName;
  const isEntryName = (name: string) =>
    name === localEntryName || (rootName.endsWith("rdf") ? name.endsWith(":item") : name === prefixed);
  const sections = {
    cdata: { next: finder(text, "<![CDATA["), end: finder(text, "]]>") },
    comment: { next: finder(text, "<!--"), end: finder(text, "-->") },
  };
  const boundaries: Boundary[] = [];
  let firstName: string | undefined;
  // A section in the channel is bounded by the first entry's start, and one in an entry by that entry's end.
  let entryEdge = finder(text, `<${localEntryName}`);
  let rootEnd: number | undefined;
  let guessed = false;
  TOKENS.lastIndex = from;
  for (let match = TOKENS.exec(text); match; match = TOKENS.exec(text)) {
    const [token, slash, name, closedRoot] = match;
    if (closedRoot) {
      if (closedRoot.toLowerCase() === rootName) rootEnd = match.index;
    } else if (name) {
      const lowerName = name.toLowerCase();
      if (!firstName && isEntryName(lowerName)) {
        firstName = lowerName;
        entryEdge = finder(text, `</${name}>`);
      }
      if (lowerName !== firstName || token.endsWith("/>")) continue;
      boundaries.push({ name, closes: slash === "/", start: match.index, end: TOKENS.lastIndex });
      checkEntryCount(boundaries.length / 2);
      rootEnd = undefined;
    } else {
      const section = token === "<!--" ? sections.comment : sections.cdata;
      const [end, next] = [section.end(TOKENS.lastIndex), section.next(TOKENS.lastIndex)];
      // An end that comes only after an entry's edge, and after another start, belongs to that other section.
      const unclosed = end === Infinity || (next < end && entryEdge(match.index) < next);
      if (unclosed) guessed = true;
      else TOKENS.lastIndex = end;
    }
  }
  return { boundaries, rootEnd, guessed };
}

/** The stretch of each entry, and where an entry begins that never ends. */
function pairUp(boundaries: Boundary[]): Pick<Spans, "spans" | "unfinished"> {
  const closing = boundaries.filter(({ closes }) => closes).length;
  // When the tags balance, one inside another is nested. Otherwise it follows an entry that was left open.
  const balanced = closing * 2 === boundaries.length;
  const spans: Span[] = [];
  let depth = 0;
  let opening: Boundary | undefined;
  const endAt = (end: number) =>
    opening && spans.push({ name: opening.name, start: opening.start, inner: opening.end, end });
  for (const boundary of boundaries) {
    if (boundary.closes) {
      if (depth === 1) endAt(boundary.end);
      depth = Math.max(0, depth - 1);
    } else if (depth > 0 && balanced) depth++;
    else {
      if (depth > 0) endAt(boundary.start);
      depth = 1;
      opening = boundary;
    }
  }
  return { spans, unfinished: depth > 0 ? opening?.start : undefined };
}

export interface Spans {
  rootName: string;
  rootStart: number;
  /** Where the root's closing tag starts, if there is one. */
  rootEnd: number | undefined;
  spans: Span[];
  /** Where an entry begins that never ends. */
  unfinished: number | undefined;
  /** A CDATA section or comment was taken to be left open. In a well-formed document, it only quotes a feed. */
  guessed: boolean;
}

/** Returns undefined if the text holds no feed. */
export function findSpans(text: string): Spans | undefined {
  const root = findRoot(text);
  if (!root) return undefined;
  const { boundaries, ...rest } = scan(text, root.name, root.start);
  return { rootName: root.name, rootStart: root.start, ...rest, ...pairUp(boundaries) };
}
