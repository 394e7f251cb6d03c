// The text that a reader would see, with paragraphs, list items and table rows on their own lines.
import { decodeHTML } from "entities/decode";
import { Tokenizer, type TokenizerCallbacks } from "htmlparser2";

type Role = "block" | "cell" | "hidden" | "pre" | "inline";

const ROLES = new Map<string, Role>();
for (const [role, names] of Object.entries({
  block:
    "address article aside blockquote br caption center dd details div dl dt fieldset figcaption figure footer form " +
    "h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p section summary table tbody tfoot thead tr ul",
  cell: "td th",
  hidden: "script style template title iframe noembed noframes",
  pre: "pre",
  inline:
    "a abbr acronym b bdi bdo big blink body cite code del dfn em font html i img ins kbd label mark nobr q s samp " +
    "small span strike strong sub sup time tt u var wbr",
})) {
  for (const name of names.split(" ")) ROLES.set(name, role as Role);
}

/** Up to four ASCII characters as one number. Anything else gives 0. */
function pack(text: string, start: number, end: number): number {
  let packed = 0;
  for (let at = start; at < end; at++) {
    const unit = text.charCodeAt(at);
    if (unit > 127 || unit === 0 || at - start === 4) return 0;
    packed = (packed << 7) | unit;
  }
  return packed;
}

const SHORT_NAMES = new Map(ROLES.keys().map((name) => [pack(name, 0, name.length), name]));
SHORT_NAMES.delete(0);

/** Most tags have a short, known name, for which no string need be made. */
const nameAt = (html: string, start: number, end: number): string =>
  SHORT_NAMES.get(pack(html, start, end)) ?? html.slice(start, end).toLowerCase();

const NEWLINE = 10;
const SPACE = 32;
const AMPERSAND = 38;
const NO_BREAK_SPACE = 160;
const REUSED_BUFFER = new Uint16Array(1 << 16);
const REUSED_BYTES = Buffer.from(REUSED_BUFFER.buffer);

/** Collects text one code unit at a time, which collapses white space with no second pass. */
class TextWriter implements TokenizerCallbacks {
  private html = "";
  private units = REUSED_BUFFER;
  private length = 0;
  /** The separator owed before the next visible character, or 0. */
  private gap = 0;
  private openPre = 0;
  private hiddenBy = "";
  /** Of the tag that is being read. */
  private hidesIfOpen = false;
  private tagStart = -1;
  private isTitle = false;
  /** Where the next closing tag of each name is, so that no stretch is searched twice. */
  private closings: Map<string, number> | undefined;
  /** It takes half the time when it need not look for entities. */
  private readonly tokenizer = new Tokenizer({ recognizeSelfClosing: true, decodeEntities: false }, this);

  convert(html: string, isTitle: boolean): string {
    this.html = html;
    this.isTitle = isTitle;
    this.units = html.length <= REUSED_BUFFER.length ? REUSED_BUFFER : new Uint16Array(html.length);
    this.length = this.gap = this.openPre = 0;
    this.hiddenBy = "";
    this.tagStart = -1;
    this.tokenizer.write(html);
    this.tokenizer.end();
    this.tokenizer.reset();
    const bytes = this.units === REUSED_BUFFER ? REUSED_BYTES : Buffer.from(this.units.buffer);
    const text = bytes.toString("utf16le", 0, this.length * 2);
    this.html = "";
    this.units = REUSED_BUFFER;
    this.closings = undefined;
    return text;
  }

  ontext(start: number, end: number): void {
    const entity = this.write(this.html, start, end, AMPERSAND);
    if (entity === end) return;
    const rest = decodeHTML(this.html.slice(entity, end));
    this.write(rest, 0, rest.length);
  }

  onopentagname(start: number, end: number): void {
    this.hidesIfOpen = false;
    if (this.hiddenBy) return;
    const name = nameAt(this.html, start, end);
    const role = ROLES.get(name);
    this.hidesIfOpen = role === "hidden";
    if (role === "hidden" && this.isClosed(name, end)) this.hiddenBy = name;
    // Authors forget to escape: "Vec<T>" in a title, "<ann@example.com>", or a lone "<script>" in an advisory.
    else if (role === "hidden" || (!role && (this.isTitle || /@|:$/.test(name)))) this.tagStart = start - 1;
    else this.separate(role);
    if (role === "pre") this.openPre++;
  }

  onopentagend(end: number): void {
    if (this.tagStart >= 0) this.write(this.html, this.tagStart, end + 1);
    this.tagStart = -1;
  }

  onselfclosingtag(end: number): void {
    if (this.hidesIfOpen) {
      this.hiddenBy = "";
      this.tagStart = -1;
    } else this.onopentagend(end);
  }

  onclosetag(start: number, end: number): void {
    const name = nameAt(this.html, start, end);
    if (this.hiddenBy) {
      if (name === this.hiddenBy) this.hiddenBy = "";
      return;
    }
    const role = ROLES.get(name);
    if (role === "pre" && this.openPre > 0) this.openPre--;
    if (!role && this.isTitle) this.write(this.html, start - 2, Math.min(end + 1, this.html.length));
    this.separate(role);
  }

  /** Feeds that escape their CDATA markers mean what is inside. */
  oncdata(start: number, end: number, endOffset: number): void {
    this.write(this.html, start, end - endOffset);
  }

  /** A comment that is never closed would hide all that follows. */
  oncomment(start: number, end: number): void {
    if (end >= this.html.length) this.write(this.html, start, end);
  }

  onend(): void {}
  ontextentity(): void {}
  onattribdata(): void {}
  onattribentity(): void {}
  onattribend(): void {}
  onattribname(): void {}
  ondeclaration(): void {}
  onprocessinginstruction(): void {}

  private isClosed(name: string, from: number): boolean {
    this.closings ??= new Map();
    if ((this.closings.get(name) ?? -1) < from) {
      const closingTag = new RegExp(`</${name}`, "gi");
      closingTag.lastIndex = from;
      this.closings.set(name, closingTag.exec(this.html)?.index ?? Infinity);
    }
    return this.closings.get(name) !== Infinity;
  }

  private separate(role: Role | undefined): void {
    if (role === "block" || role === "pre") this.gap = this.isTitle ? SPACE : NEWLINE;
    else if (role === "cell") this.gap ||= SPACE;
  }

  /** Returns where it stopped: at `end`, or at the unit `stopAt`. */
  private write(text: string, start: number, end: number, stopAt = -1): number {
    if (this.hiddenBy || start < 0) return end;
    const { units } = this;
    const keepsBlanks = this.openPre > 0 && !this.isTitle;
    let { length, gap } = this;
    let at = start;
    for (; at < end; at++) {
      const unit = text.charCodeAt(at);
      if (unit === stopAt) break;
      if (unit <= SPACE || unit === NO_BREAK_SPACE) {
        const isBlank = unit === SPACE || unit === 9 || unit === NO_BREAK_SPACE;
        if (!keepsBlanks || !isBlank) {
          if (keepsBlanks && unit === NEWLINE) gap = NEWLINE;
          else if (gap === 0 && (isBlank || unit === NEWLINE || unit === 13)) gap = SPACE;
          continue;
        }
      }
      if (gap !== 0 && length > 0) units[length++] = gap;
      gap = 0;
      units[length++] = unit;
    }
    this.length = length;
    this.gap = gap;
    return at;
  }
}

const writer = new TextWriter();

function convert(html: string, isTitle: boolean): string {
  if (!/[\0-\x1f&<\xa0]/.test(html) && !html.includes("  ")) return html.trim();
  // A "<" with no ">" after it starts no tag, as in "a<b", but the tokenizer would drop all that follows.
  const tail = html.lastIndexOf(">") + 1;
  const safe = html.includes("<", tail) ? html.slice(0, tail) + html.slice(tail).replaceAll("<", "&lt;") : html;
  return writer.convert(safe, isTitle).trim();
}

export const htmlToText = (html: string): string => convert(html, false);

/** One line. What is in angle brackets but is no HTML element stays. */
export const htmlToTitle = (html: string): string => convert(html, true);
