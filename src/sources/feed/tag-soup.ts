// rss-parser as a forgiving XML parser. Its own item mapping is not used: one bad date fails a whole feed there.
import { XML_NAME } from "./repair.ts";
import type { XmlElement } from "./xml.ts";

interface RawNode {
  "#name": string;
  "#text"?: string;
  $?: Record<string, string>;
  $$?: RawNode[];
}

const WRAPPER = "FEEDPIPE-WRAPPER";
const NAMES = new RegExp(`<(${XML_NAME})|\\s(${XML_NAME})(?=\\s*=)`, "g");

async function rawTree(text: string): Promise<RawNode[]> {
  const { default: Parser } = await import("rss-parser");
  const parser = new Parser<{ tree?: RawNode[] }>({
    // rss-parser copies any field of a root called "feed"; its types do not know this documented form.
    customFields: { feed: [["$$", "tree", { keepArray: true }] as never] },
    xml2js: {
      strict: false,
      // The default, "_", is also a valid element name.
      charkey: "#text",
      explicitChildren: true,
      preserveChildrenOrder: true,
      charsAsChildren: true,
      includeWhiteChars: true,
      tagNameProcessors: [(name: string) => (name === WRAPPER ? "feed" : name)],
    },
  });
  return (await parser.parseString(`<${WRAPPER}>${text}</${WRAPPER}>`)).tree ?? [];
}

/** Parses repaired text, closing what is left open. Returns its first element. */
export async function parseTagSoup(repaired: string): Promise<XmlElement | undefined> {
  // Names come back in upper case, and a script would swallow all up to a closing tag that may never come.
  const spelling = new Map([["SCRIPT.", "script"]]);
  for (const [, element, attribute] of repaired.matchAll(NAMES)) {
    const name = element ?? attribute ?? "";
    spelling.getOrInsert((element ? "" : "@") + name.toUpperCase(), name);
  }
  const convert = (node: RawNode): XmlElement => ({
    name: spelling.get(node["#name"]) ?? node["#name"].toLowerCase(),
    attributes: Object.fromEntries(
      Object.entries(node.$ ?? {}).map(([name, value]) => [spelling.get(`@${name}`) ?? name.toLowerCase(), value]),
    ),
    children: (node.$$ ?? []).map((child) => (child["#name"] === "__text__" ? (child["#text"] ?? "") : convert(child))),
  });
  const tree = await rawTree(repaired.replace(/<\/?script(?=[\s>])/gi, "$&."));
  const first = tree.find((node) => node["#name"] !== "__text__");
  return first && convert(first);
}
