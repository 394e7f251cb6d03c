// Mends the faults in a piece of XML that would make a parser lose text. Each step takes linear time.
import { decodeHTMLStrict } from "entities";
import { MAX_ENTITY_EXPANSION, MAX_NESTING, tooDeep, tooManyEntities } from "../../base/limits.ts";
import { escapeMarkup, VOID_ELEMENTS } from "./xml.ts";

const FORBIDDEN = /[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g;
const REFERENCE = /&(?:(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z_][\w.-]{0,63});)?/g;
const PREDEFINED = new Set(["amp", "lt", "gt", "quot", "apos"]);
export const XML_NAME = "[A-Za-z_\\u00c0-\\ud7ff][\\w:.\\u00c0-\\ud7ff-]*";
const TAG = new RegExp(`<(/?)(${XML_NAME})(?=\\s|/?>)([^'"<>]*(?:(?:"[^"<]*"|'[^'<]*')[^'"<>]*)*)>`, "y");
const VALID_NAME = new RegExp(`^${XML_NAME}$`);
const ATTRIBUTE = /"[^"]*"|'[^']*'|([^\s="']+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?/g;
/** A tag with a bare "<" in an attribute. The bounds keep a quote that is never closed from costing more. */
const TAG_WITH_BRACKET = new RegExp(`<()(${XML_NAME})((?:\\s+${XML_NAME}="[^">]{0,1000}"){1,20}\\s*/?)>`, "y");
/** One of these that is never closed ends where the next begins, so that it does not swallow the entry. */
const FIELD =
  /^(?:(?:atom:)?link|title|guid|id|pubdate|published|updated|author|category|enclosure|description|summary|content(?::encoded)?|dc:(?:date|creator)|itunes:image)$/;
const NEXT_TAGS = new Map<string, RegExp>();
/** HTML elements that the next one of their kind ends. */
const ENDS_ITS_LIKE = new Set(["p", "li", "dt", "dd", "tr", "td", "th", "option"]);

/** Drops the characters that XML forbids, and spells line ends as an XML parser gives them. */
export const mendCharacters = (text: string): string =>
  text.replace(FORBIDDEN, "").replace(/\r\n?/g, "\n").toWellFormed();

/** The entities that a document declares for itself. External ones are left out, and never fetched. */
export class Entities {
  private readonly declared = new Map<string, string>();
  private budget = MAX_ENTITY_EXPANSION;

  constructor(prolog = "") {
    for (const [, name = "", double, single] of prolog.matchAll(/<!ENTITY\s+([\w.-]+)\s+(?:"([^"]*)"|'([^']*)')/g)) {
      this.declared.getOrInsert(name, double ?? single ?? "");
    }
  }

  /** Leaves only references that XML itself knows. */
  mend(text: string, depth = 0): string {
    if (depth > MAX_NESTING) throw tooManyEntities();
    return text.replace(REFERENCE, (reference, name: string | undefined) => {
      if (name === undefined) return "&amp;";
      if (PREDEFINED.has(name)) return reference;
      if (name.startsWith("#")) return mendNumeric(Number(`0${name.slice(1)}`));
      const value = this.declared.get(name);
      if (value === undefined) return escapeMarkup(decodeHTMLStrict(reference)).replaceAll('"', "&quot;");
      this.budget -= value.length + 1;
      if (this.budget < 0) throw tooManyEntities();
      return this.mend(value.replaceAll("<", "&lt;").replaceAll('"', "&quot;"), depth + 1);
    });
  }
}

function mendNumeric(code: number): string {
  const allowed =
    code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) && String.fromCodePoint(code).search(FORBIDDEN) < 0;
  return allowed ? `&#${code};` : "";
}

/** Quotes every value and drops what is no attribute: a stray quote would make a parser run past the tag's end. */
function mendAttributes(written: string): string {
  const slash = written.endsWith("/") ? "/" : "";
  let mended = "";
  for (const [, name = "", double, single, bare] of written
    .slice(0, written.length - slash.length)
    .matchAll(ATTRIBUTE)) {
    const value = (double ?? single ?? bare ?? "").replace(/[\t\n]/g, " ");
    if (VALID_NAME.test(name)) mended += ` ${name}="${value.replaceAll("<", "&lt;").replaceAll('"', "&quot;")}"`;
  }
  return mended + slash;
}

/** Finds the next place of a string, without searching the same stretch twice. */
export function finder(text: string, sought: string): (from: number) => number {
  let found = -1;
  return (from) => {
    if (found < from) {
      found = text.indexOf(sought, from);
      if (found < 0) found = Infinity;
    }
    return found;
  };
}

/** The open elements, so that a closing tag which closes nothing can be dropped. */
class OpenElements {
  private readonly names: string[] = [];
  private unclosedField: string | undefined;

  constructor(private readonly text: string) {}

  get innermost(): string | undefined {
    return this.names.at(-1);
  }

  /** `end` is where the tag ends in the text. */
  open(name: string, attributes: string, end: number): string {
    const lower = name.toLowerCase();
    if (!FIELD.test(lower)) return this.push(name, attributes);
    const ended = this.unclosedField ? this.close(this.unclosedField) : "";
    this.unclosedField = attributes.endsWith("/") || this.closesNext(lower, end) ? undefined : name;
    return ended + this.push(name, attributes);
  }

  private closesNext(name: string, from: number): boolean {
    const next = NEXT_TAGS.getOrInsertComputed(name, () => new RegExp(`<(/?)${name}[\\s/>]`, "gi"));
    next.lastIndex = from;
    return next.exec(this.text)?.[1] === "/";
  }

  private push(name: string, attributes: string): string {
    const lower = name.toLowerCase();
    if (attributes.endsWith("/")) return `<${name}${attributes.slice(0, -1)} />`;
    if (VOID_ELEMENTS.has(lower)) return `<${name}${attributes} />`;
    const ended = ENDS_ITS_LIKE.has(lower) && this.innermost === lower ? this.close(name) : "";
    if (this.names.push(lower) > MAX_NESTING) throw tooDeep();
    return `${ended}<${name}${attributes}>`;
  }

  close(name: string): string {
    const index = this.names.lastIndexOf(name.toLowerCase());
    if (index < 0) return "";
    this.names.length = index;
    return `</${name}>`;
  }
}

/** Gives tags and escaped text only. Tags may still be unclosed, and attributes repeated. */
export function repair(text: string, entities: Entities): string {
  const elements = new OpenElements(text);
  const cdataStart = finder(text, "<![CDATA[");
  const [cdataEnd, commentEnd, instructionEnd] = [finder(text, "]]>"), finder(text, "-->"), finder(text, "?>")];
  let repaired = "";
  for (let at = 0; at < text.length; ) {
    const next = text.indexOf("<", at);
    repaired += entities.mend(text.slice(at, next < 0 ? text.length : next)).replaceAll("]]>", "]]&gt;");
    if (next < 0) break;
    TAG.lastIndex = TAG_WITH_BRACKET.lastIndex = next;
    const tag = TAG.exec(text) ?? TAG_WITH_BRACKET.exec(text);
    if (tag) {
      const [whole, slash, name = "", attributes = ""] = tag;
      at = next + whole.length;
      repaired += slash ? elements.close(name) : elements.open(name, entities.mend(mendAttributes(attributes)), at);
    } else if (text.startsWith("<![CDATA[", next)) {
      const [end, another] = [cdataEnd(next), cdataStart(next + 9)];
      // If its element ends before another section starts, the end that follows is that other one's.
      const unclosed =
        end === Infinity ||
        (another < end && text.slice(next, another).toLowerCase().includes(`</${elements.innermost}>`));
      if (!unclosed) repaired += escapeMarkup(text.slice(next + 9, end));
      at = unclosed ? next + 9 : end + 3;
    } else if (text.startsWith("<!--", next) && commentEnd(next + 4) !== Infinity) {
      at = commentEnd(next + 4) + 3;
    } else if (text.startsWith("<?", next) && instructionEnd(next + 2) !== Infinity) {
      at = instructionEnd(next + 2) + 2;
    } else {
      repaired += "&lt;";
      at = next + 1;
    }
  }
  return repaired;
}
