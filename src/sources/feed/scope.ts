import { absolute } from "./fields.ts";
import { isElement, type XmlElement } from "./xml.ts";

/** The vocabularies that fill fields, by URI without scheme, "www." or closing punctuation. */
const VOCABULARIES = new Map([
  ["w3.org/2005/atom", "atom"],
  ["purl.org/atom/ns", "atom"],
  ["purl.org/rss/1.0", "rss"],
  ["my.netscape.com/rdf/simple/0.9", "rss"],
  ["channel.netscape.com/rdf/simple/0.9", "rss"],
  ["backend.userland.com/rss2", "rss"],
  ["w3.org/1999/02/22-rdf-syntax-ns", "rdf"],
  ["purl.org/rss/1.0/modules/content", "content"],
  ["purl.org/dc/elements/1.0", "dc"],
  ["purl.org/dc/elements/1.1", "dc"],
  ["purl.org/dc/terms", "dc"],
  ["itunes.com/dtds/podcast-1.0.dtd", "itunes"],
  ["search.yahoo.com/mrss", "media"],
  ["rssboard.org/media-rss", "media"],
]);

const vocabularyAt = (uri: string) =>
  VOCABULARIES.get(uri.toLowerCase().replace(/^\s*https?:\/\/(www\.)?|[/#]?\s?$/g, "")) ?? `{${uri}}`;

/** The namespaces and the `xml:base` that hold inside an element. */
export class Scope {
  private constructor(
    readonly base: string | undefined,
    private readonly parent: Scope | undefined,
    /** Prefix to URI and vocabulary, for what this element itself declares. */
    private readonly declared: Map<string, { uri: string; attribute: string; vocabulary: string }> | undefined,
    /** The format of the feed, and the vocabulary that its channel or root is in, whatever that is. */
    private readonly format: string,
    private readonly rootVocabulary: string,
  ) {}

  static ofRoot(root: XmlElement, format: "atom" | "rss", base: string | undefined): Scope {
    const channel = root.children.filter(isElement).find(({ name }) => name.toLowerCase() === "channel");
    const anchor = (format === "rss" && channel) || root;
    const outer = new Scope(base, undefined, undefined, format, format).within(root);
    const stated = outer.within(anchor).vocabularyOf(anchor.name);
    return new Scope(base, undefined, undefined, format, stated === "rdf" ? format : stated).within(root);
  }

  withBase(base: string): Scope {
    return new Scope(base, this, undefined, this.format, this.rootVocabulary);
  }

  within(element: XmlElement): Scope {
    let declared: Scope["declared"];
    let base = this.base;
    for (const attribute in element.attributes) {
      if (!/^xml(?:ns(?::|$)|:base$)/i.test(attribute)) continue;
      const uri = element.attributes[attribute]?.trim() ?? "";
      if (attribute[3] === ":") base = absolute(uri, base);
      else {
        declared ??= new Map();
        declared.set(attribute.slice(6).toLowerCase(), { uri, attribute, vocabulary: uri ? vocabularyAt(uri) : "" });
      }
    }
    return declared || base !== this.base ? new Scope(base, this, declared, this.format, this.rootVocabulary) : this;
  }

  /** A name that does not depend on the prefix chosen: `title` in the feed's own vocabulary, else as `dc:title`. */
  nameOf(written: string): string {
    const name = written.toLowerCase();
    const vocabulary = this.vocabularyOf(name);
    const local = name.slice(name.indexOf(":") + 1);
    const isOwn = vocabulary === "" || vocabulary === this.format || vocabulary === this.rootVocabulary;
    return isOwn ? local : `${vocabulary}:${local}`;
  }

  /** The `xmlns` attributes that an element needs to stand alone. */
  declarations(): Record<string, string> {
    const own = this.declared?.values().map(({ attribute, uri }) => [attribute, uri]) ?? [];
    return { ...this.parent?.declarations(), ...Object.fromEntries(own) };
  }

  private vocabularyOf(name: string): string {
    const prefix = name.slice(0, Math.max(0, name.indexOf(":"))).toLowerCase();
    for (let scope: Scope | undefined = this; scope; scope = scope.parent) {
      const found = scope.declared?.get(prefix);
      if (found) return found.vocabulary;
    }
    // An undeclared prefix means what it usually does.
    return prefix === "dcterms" ? "dc" : prefix;
  }
}
