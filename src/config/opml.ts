import { readFileSync } from "node:fs";
import { Parser } from "htmlparser2";
import { decodeText } from "../base/text.ts";

/** The feed URLs in an OPML file. Exports are often ill-formed, so this reads leniently. */
export function readOpml(path: string): string[] {
  const urls: string[] = [];
  let complete = false;
  const parser = new Parser(
    {
      onopentag(name, { xmlurl }) {
        if (name === "outline" && xmlurl?.trim()) urls.push(xmlurl.trim());
      },
      onclosetag(name, implied) {
        complete ||= name === "opml" && !implied;
      },
    },
    { xmlMode: true, lowerCaseTags: true, lowerCaseAttributeNames: true },
  );
  parser.end(decodeText(readFileSync(path)));
  if (urls.length === 0) throw new Error(`${path} has no <outline> with an xmlUrl`);
  if (!complete) throw new Error(`${path} breaks off before </opml>`);
  return urls;
}
