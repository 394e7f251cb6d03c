import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { BlockList, isIP, type LookupFunction } from "node:net";

export interface Resolver {
  resolve(hostname: string): Promise<LookupAddress[]>;
  isPrivate(address: string): boolean;
}

const PRIVATE_RANGES =
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 " +
  "198.18.0.0/15 224.0.0.0/3 ::/96 64:ff9b:1::/48 fc00::/7 fe80::/9 ff00::/8";

const familyOf = (address: string) => (address.includes(":") ? "ipv6" : "ipv4");
const privateRanges = new BlockList();
for (const range of PRIVATE_RANGES.split(" ")) {
  const [network = "", bits] = range.split("/");
  privateRanges.addSubnet(network, Number(bits), familyOf(network));
}

export const systemResolver: Resolver = {
  resolve: (hostname) => lookup(hostname, { all: true }),
  isPrivate: (address) => privateRanges.check(address, familyOf(address)),
};

const refusal = (host: string) =>
  new Error(`refused a redirect from a public host to the loopback, private or link-local address of ${host}`);

/** Keeps a public server from steering requests into the network that feedpipe runs in. */
export class AddressGuard {
  /** Once public, always public: a name cannot gain trust by resolving differently the second time. */
  private readonly publicHosts = new Set<string>();

  constructor(private readonly resolver: Resolver) {}

  /** A name that does not resolve here, as behind a proxy, counts as public. */
  async isPublic(url: URL): Promise<boolean> {
    const addresses = await this.addressesOf(url);
    return this.publicHosts.has(url.hostname) || !addresses.length || !addresses.every(this.isPrivate);
  }

  async refusePrivate(url: URL): Promise<void> {
    if (/(^|\.)localhost\.?$/.test(url.hostname) || (await this.addressesOf(url)).some(this.isPrivate)) {
      throw refusal(url.hostname);
    }
  }

  /** For sockets, so that the address that is checked is the one that is used. */
  lookup(publicOnly: boolean): LookupFunction {
    return (hostname, options, callback) => {
      this.resolver.resolve(hostname).then(
        (addresses) => {
          if (!addresses.every(this.isPrivate)) this.publicHosts.add(hostname);
          if (publicOnly && addresses.some(this.isPrivate)) callback(refusal(hostname), []);
          else if (options.all) callback(null, addresses);
          else callback(null, addresses[0]?.address ?? "", addresses[0]?.family);
        },
        (error: Error) => callback(error, []),
      );
    };
  }

  private readonly isPrivate = ({ address }: LookupAddress) => this.resolver.isPrivate(address);

  private async addressesOf(url: URL): Promise<LookupAddress[]> {
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const family = isIP(host);
    return family ? [{ address: host, family }] : this.resolver.resolve(host).catch(() => []);
  }
}
