// Finds the entries of an Atom, RSS or RDF tree. The strict and the lenient reader both end here.
import { MINUTE } from "../../base/clock.ts";
import { fingerprint } from "../../base/hash.ts";
import { checkEntryCount } from "../../base/limits.ts";
import type { Entry, FeedDocument, Item } from "../entry.ts";
import { type Child, Children, trimmedText } from "./children.ts";
import { hasScheme } from "./fields.ts";
import { parseMended } from "./lenient.ts";
import type { Pieces } from "./outline.ts";
import { Entities } from "./repair.ts";
import { Scope } from "./scope.ts";
import { flatten, localName, tryStrictly, type XmlElement } from "./xml.ts";
import { authorOf, FEED_AUTHORS, type FeedContext, linkOf, mapEntry, TITLES } from "./xml-entry.ts";
import { titleOf } from "./xml-text.ts";

/** An Atom entry may also stand alone as a document. */
export const FEED_ROOTS = /^(?:[^:]*:)?(?:rss|feed|rdf|entry)$/i;

class XmlItem implements Item {
  readonly raw: string;

  /** With a `piece`, the element is empty until that is parsed. */
  constructor(
    private element: XmlElement,
    private readonly piece: string | undefined,
    private readonly scope: Scope,
    private readonly feed: FeedContext,
  ) {
    this.raw = fingerprint(piece ?? flatten(element));
  }

  async read(): Promise<Entry> {
    const { piece } = this;
    const element =
      piece === undefined ? this.element : (tryStrictly(piece) ?? (await parseMended(piece, new Entities())));
    if (!element) return {};
    this.element = element;
    return mapEntry(element, this.scope, this.feed);
  }

  xml(): string {
    const attributes = { ...this.scope.declarations(), ...this.element.attributes };
    return Bun.XML.stringify({ ...this.element, attributes });
  }
}

const ENTRY_NAMES = { atom: ["entry", "atom:entry"], rss: ["item", "rss:item"] };

/** Entries belong directly in the channel or the root, but publishers also wrap them, or leave a sibling open. */
function collectEntries(children: Children, names: string[], found: Child[]): Child[] {
  for (const child of children.list) {
    if (names.includes(child.name)) found.push(child);
    else if (child.element.children.length > 0 && !child.name.includes(":")) {
      collectEntries(new Children(child.element, child.scope), names, found);
    }
  }
  return found;
}

export function readXmlFeed(
  served: XmlElement,
  base: string | undefined,
  complete: boolean,
  pieces?: Pieces,
): FeedDocument {
  const root = localName(served.name) === "entry" ? { name: "feed", attributes: {}, children: [served] } : served;
  const [format, other] = localName(root.name) === "feed" ? (["atom", "rss"] as const) : (["rss", "atom"] as const);
  const top = new Children(root, Scope.ofRoot(root, format, base));
  const channel = top.inside("channel") ?? top;
  const own = collectEntries(top, ENTRY_NAMES[format], []);
  // Some feeds list the other format's entries. Those are not cut out singly, so the tree must hold them whole.
  const borrows = own.length === 0 && complete && !pieces?.size;
  const entries = borrows ? collectEntries(top, ENTRY_NAMES[other], []) : own;

  const feed = { isAtom: (borrows ? other : format) === "atom", authors: channel.all(FEED_AUTHORS, authorOf) };
  // A file has no URL, so its relative links start from the site that it names.
  const site = base === undefined ? linkOf(channel)?.url : undefined;
  const scopeOf = ({ scope }: Child) => (!scope.base && site && hasScheme(site) ? scope.withBase(site) : scope);
  const items: Item[] = [];
  for (const entry of entries) {
    const scope = scopeOf(entry);
    for (const piece of pieces?.get(entry.element) ?? [undefined])
      items.push(new XmlItem(entry.element, piece, scope, feed));
    checkEntryCount(items.length);
  }
  return {
    title: channel.first(TITLES, (child) => titleOf(child, format === "atom")),
    items,
    ttl: Number(channel.first(["ttl"], trimmedText)) * MINUTE || undefined,
    complete,
  };
}
