import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { type ConnectionOptions, createSecureContext, getCACertificates } from "node:tls";
import type * as z from "zod";
import type { tls } from "./keys.ts";

export interface Tls {
  options: Pick<ConnectionOptions, "secureContext" | "servername" | "rejectUnauthorized">;
  /** For the other hosts that a redirect leads to: they get the trust, but not the name or the client certificate. */
  elsewhere?: Tls;
}

/** Reads the files that a `tls` table names. Throws if one is missing or does not hold what it should. */
export function loadTls(settings: NonNullable<z.output<typeof tls>>, folder: string): Tls {
  const read = (path: string | undefined) => (path ? readFileSync(resolve(folder, path), "utf8") : undefined);
  const [ca, cert, key] = [read(settings.ca_file), read(settings.cert_file), read(settings.key_file)];
  if (ca !== undefined && !ca.includes("-----BEGIN CERTIFICATE-----")) throw new Error("ca_file is not in PEM format");
  if ((cert === undefined) !== (key === undefined)) throw new Error("cert_file and key_file go together");
  const roots = ca && [...getCACertificates("default"), ca];
  const rejectUnauthorized = !settings.insecure;
  const anonymous = createSecureContext({ ca: roots });
  const secureContext = cert ? createSecureContext({ ca: roots, cert, key }) : anonymous;
  return {
    options: { secureContext, servername: settings.server_name, rejectUnauthorized },
    elsewhere: { options: { secureContext: anonymous, rejectUnauthorized } },
  };
}
