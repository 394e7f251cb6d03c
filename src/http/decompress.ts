import * as zlib from "node:zlib";
import { codeOf } from "../base/errors.ts";
import { tooLarge } from "../base/limits.ts";

export const ACCEPT_ENCODING = "gzip, deflate, br, zstd";

// The flush modes hand over what a cut-off stream holds; the document's reader then sees that it breaks off.
function decode(coding: string, bytes: Buffer, maxOutputLength: number): Buffer {
  const { Z_SYNC_FLUSH, BROTLI_OPERATION_FLUSH, ZSTD_e_flush } = zlib.constants;
  switch (coding) {
    case "gzip":
    case "x-gzip":
      return zlib.gunzipSync(bytes, { maxOutputLength, finishFlush: Z_SYNC_FLUSH });
    case "deflate": {
      // Some servers leave out the zlib wrapper that this coding calls for.
      const wrapped = bytes.length > 1 && (bytes.readUInt8() & 0x0f) === 8 && bytes.readUInt16BE() % 31 === 0;
      return (wrapped ? zlib.inflateSync : zlib.inflateRawSync)(bytes, { maxOutputLength, finishFlush: Z_SYNC_FLUSH });
    }
    case "br":
      return zlib.brotliDecompressSync(bytes, { maxOutputLength, finishFlush: BROTLI_OPERATION_FLUSH });
    case "zstd":
      return zlib.zstdDecompressSync(bytes, { maxOutputLength, finishFlush: ZSTD_e_flush });
    default:
      // "identity", and mistakes such as "utf-8" or "none".
      return bytes;
  }
}

export function decompress(body: Buffer, contentEncoding: string, maxSize: number): Buffer {
  if (!contentEncoding) return body;
  const codings = contentEncoding.toLowerCase().split(",");
  if (codings.length > 3) throw new Error("the body passes the limit of 3 content encodings");
  try {
    return codings.reduceRight((bytes, coding) => decode(coding.trim(), bytes, maxSize), body);
  } catch (cause) {
    if (codeOf(cause) === "ERR_BUFFER_TOO_LARGE") throw tooLarge(maxSize);
    throw new Error(`the body is not valid ${contentEncoding}`, { cause });
  }
}
