// Maps an Atom entry or an RSS item. Each list of names is in order of preference.
import { collapse } from "../../base/text.ts";
import type { Author, Enclosure, Entry } from "../entry.ts";
import { type Child, Children, trimmedText } from "./children.ts";
import { parseDate } from "./dates.ts";
import { extensionsOf } from "./extensions.ts";
import { absolute, enclosure, parseAuthor } from "./fields.ts";
import type { Scope } from "./scope.ts";
import { attribute, textOf, type XmlElement } from "./xml.ts";
import { proseOf, titleOf } from "./xml-text.ts";

const IDS = ["guid", "id", "atom:id"];
export const TITLES = ["title", "atom:title", "dc:title", "itunes:title", "media:title"];
const LINKS = ["link", "atom:link"];
const PUBLISHED = ["pubdate", "published", "issued", "atom:published", "dc:issued", "dc:date", "created", "dc:created"];
const UPDATED = ["updated", "modified", "atom:updated", "dc:modified"];
const DATES = [...PUBLISHED, ...UPDATED];
const AUTHORS = ["author", "atom:author", "dc:creator", "dc:author", "itunes:author"];
export const FEED_AUTHORS = [...AUTHORS, "managingeditor"];
const CATEGORIES = ["category", "atom:category", "dc:subject", "itunes:category"];
const SUMMARIES = ["description", "summary", "atom:summary", "dc:description", "dc:abstract"];
const MEDIA_SUMMARIES = ["itunes:summary", "media:description", "itunes:subtitle"];
const CONTENTS = ["content:encoded", "content", "atom:content"];
const ENCLOSURES = ["enclosure", ...LINKS];

export interface FeedContext {
  isAtom: boolean;
  authors: Author[] | undefined;
}

interface Link {
  served: string;
  url: string;
}

const linkTo = (served: string | undefined, scope: Scope): Link | undefined =>
  served ? { served, url: absolute(served, scope.base) } : undefined;

/** A relation may also be written as its URI at IANA. */
function relationOf(element: XmlElement): string {
  const written = attribute(element, "rel") ?? "";
  return written.slice(written.lastIndexOf("/") + 1).toLowerCase() || "alternate";
}

function alternate(child: Child): Link | undefined {
  if (relationOf(child.element) !== "alternate") return undefined;
  return linkTo(attribute(child.element, "href") || trimmedText(child), child.scope);
}

/** A web page, if there are several alternates. */
export function linkOf(children: Children): Link | undefined {
  const page = (child: Child) =>
    (attribute(child.element, "type") ?? "html").includes("html") ? alternate(child) : undefined;
  return children.first(LINKS, page) ?? children.first(LINKS, alternate);
}

/** A guid is a permalink unless it says otherwise, but many that do not say so are no URL. */
function permalink(child: Child): Link | undefined {
  const stated = attribute(child.element, "ispermalink")?.toLowerCase();
  const guid = trimmedText(child) ?? "";
  return stated !== "false" && /^(https?:\/)?\//i.test(guid) ? linkTo(guid, child.scope) : undefined;
}

export function authorOf(child: Child): Author | undefined {
  const parts = new Children(child.element, child.scope);
  const name = parts.first(["name", "atom:name"], trimmedText);
  const email = parts.first(["email", "atom:email"], trimmedText);
  const uri = parts.first(["uri", "url", "atom:uri"], (part) => linkTo(trimmedText(part), part.scope)?.url);
  return name || email || uri ? { name: name && collapse(name), email, uri } : parseAuthor(textOf(child.element));
}

function categoryOf({ element }: Child): string | undefined {
  const written = attribute(element, "term") || attribute(element, "text") || textOf(element);
  return collapse(written) || attribute(element, "label") || undefined;
}

function enclosureOf({ name, element, scope }: Child): Enclosure | undefined {
  if (name.endsWith("link") && relationOf(element) !== "enclosure") return undefined;
  const link = linkTo(
    attribute(element, "url") || attribute(element, "href") || attribute(element, "rdf:resource"),
    scope,
  );
  return link && enclosure(link.url, attribute(element, "type"), attribute(element, "length"));
}

const dateOf = (child: Child) => parseDate(textOf(child.element));

function rdfAbout(element: XmlElement, scope: Scope): string | undefined {
  for (const name in element.attributes) {
    if (/^(rdf:)?about$/.test(scope.nameOf(name))) return element.attributes[name]?.trim() || undefined;
  }
  return undefined;
}

export function mapEntry(element: XmlElement, scope: Scope, feed: FeedContext): Entry {
  const children = new Children(element, scope);
  const prose = (child: Child) => proseOf(child, feed.isAtom);
  const link = linkOf(children) ?? children.first(["guid"], permalink);
  const published = children.first(PUBLISHED, dateOf);
  const updated = children.first(UPDATED, dateOf);
  const categories = children.all(CATEGORIES, categoryOf);
  // An item with nothing in it must stay empty, to be skipped.
  const inherited = children.list.length > 0 ? feed.authors : undefined;
  const entry: Entry = {
    id: children.first(IDS, trimmedText) ?? rdfAbout(element, scope),
    title: children.first(TITLES, (child) => titleOf(child, feed.isAtom)),
    link: link?.url,
    servedLink: link?.served,
    published,
    updated,
    servedDate: link ? undefined : new Children(element, scope).first(DATES, trimmedText),
    authors: children.all(AUTHORS, authorOf) ?? children.inside("source")?.all(AUTHORS, authorOf) ?? inherited,
    categories: categories && categories.length > 1 ? [...new Set(categories)] : categories,
    enclosures: children.all(ENCLOSURES, enclosureOf),
    summary:
      children.first(SUMMARIES, prose) ??
      children.first(MEDIA_SUMMARIES, prose) ??
      (children.inside("media:group") ?? children.inside("media:content"))?.first(MEDIA_SUMMARIES, prose),
    content: children.first(CONTENTS, prose),
    extensions: undefined,
  };
  entry.extensions = extensionsOf(element, children);
  return entry;
}
