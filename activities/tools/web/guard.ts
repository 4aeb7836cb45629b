import { promises as dns, type LookupAddress } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { Agent } from "undici";
import { isAllowedHost, ToolError } from "#engine";

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** An IPv4 address carried in an IPv6 one, mapped or for NAT64, is judged as itself. */
export function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  if (parsed.kind() === "ipv4") return parsed.range() === "unicast";
  if (parsed.match(ipaddr.parseCIDR("64:ff9b::/96"))) return isPublic(parsed.toByteArray().slice(12).join("."));
  return parsed.range() === "unicast" && parsed.match(GLOBAL_IPV6);
}

/**
 * A dispatcher for one request to `url`. The addresses are checked in the socket's own lookup, so a name cannot
 * resolve to one address for the check and to another for the connection.
 */
export function guardedAgent(
  url: URL,
  hosts: readonly string[],
  resolve: Resolver = (name) => dns.lookup(name, { all: true }),
): Agent {
  const check = (addresses: string[]): void => {
    if (isAllowedHost(url, hosts) || addresses.every(isPublic)) return;
    throw new ToolError(
      `Refused: ${url.hostname} is not a public address. The user can allow it with --allow-host ${url.host}.`,
    );
  };
  // A socket makes no lookup for an address.
  const literal = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(literal)) check([literal]);

  const lookup: LookupFunction = (hostname, _, done) => {
    resolve(hostname)
      .then((found) => {
        check(found.map(({ address }) => address));
        return found;
      })
      .then(
        (found) => done(null, found),
        (error: Error) => done(error, []),
      );
  };
  // With `autoSelectFamily`, the socket asks its lookup for every address at once.
  return new Agent({ connect: { lookup, autoSelectFamily: true } });
}
