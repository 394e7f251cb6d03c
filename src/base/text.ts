import { decodeBuffer } from "encoding-sniffer";

/** The charset comes from the BOM, else `charset`, else the XML declaration, else it is UTF-8. */
export function decodeText(bytes: Buffer, charset?: string): string {
  // Sniffing past the first tag would let a <meta charset> inside an entry outrank the declaration.
  const maxBytes = Math.max(4, bytes[0] === 0x3c ? bytes.indexOf(0x3e) + 1 : 0);
  return decodeBuffer(bytes, { transportLayerEncodingLabel: charset, defaultEncoding: "utf-8", maxBytes });
}

const escapeCode = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Escapes what a terminal would obey, or a log reader take for a new line. Valid JSON stays valid. */
export const printable = (text: string): string =>
  text.replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, escapeCode);

/** The start of a text, without half a surrogate pair at the end. */
export function clip(text: string, length: number): string {
  const last = text.charCodeAt(length - 1);
  return text.slice(0, last >= 0xd800 && last < 0xdc00 ? length - 1 : length);
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Makes each run of white space one space. */
export function collapse(text: string): string {
  // These searches are several times faster than the replacement, which most texts do not need.
  const line = text.replaceAll("\n", " ");
  return (/[^\S ]/.test(line) || line.includes("  ") ? line.replace(/\s+/g, " ") : line).trim();
}
