// Where the server listens, and the names that it answers to.
import { BlockList, isIP, isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { oneLine, UsageError } from "#engine";

export const DEFAULT_PORT = 8766;
export const DEFAULT_HOST = "127.0.0.1";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export interface AddressFlags {
  port?: number;
  host?: string;
  url?: string;
  "allow-http"?: boolean;
}

export class Address {
  readonly host: string;
  readonly port: number;
  /** From `--url`. */
  readonly public: URL | undefined;
  /** The host as a URL spells it. */
  private readonly name: string;

  constructor({ host = DEFAULT_HOST, port = DEFAULT_PORT, url, "allow-http": allowHttp }: AddressFlags) {
    this.host = withoutBrackets(host);
    this.port = port;
    const name = isIPv6(this.host) ? `[${this.host}]` : /^[\w.-]+$/.test(host) ? host : "";
    this.name = URL.parse(`http://${name}`)?.hostname ?? "";
    if (!this.name)
      throw new UsageError(`--host must be an IP address or a name, with no port, not "${oneLine(host, 80)}".`);
    this.public = url === undefined ? undefined : publicUrl(url);
    if (allowHttp) return;

    const fix = "Keep to loopback behind a tunnel or a TLS proxy, with --url https://NAME, or give --allow-http.";
    const risk = "plain HTTP beyond loopback, where the token can be read on the way.";
    if (!isLoopback(this.name)) throw new UsageError(`--host ${host} would serve ${risk} ${fix}`);
    if (this.public && !this.isBehindTls && !isLoopback(this.public.hostname))
      throw new UsageError(`--url ${this.public.origin} is ${risk} ${fix}`);
  }

  get isBehindTls(): boolean {
    return this.public?.protocol === "https:";
  }

  /** Whether another machine may be able to connect. */
  get isExposed(): boolean {
    return !isLoopback(this.name) || !isLoopback(this.public?.hostname ?? this.name);
  }

  /** The listener's own origin, once its port is known. */
  direct(port: number): string {
    return new URL(`http://${["0.0.0.0", "[::]"].includes(this.name) ? networkAddress() : this.name}:${port}`).origin;
  }

  /**
   * The origin of a page that was loaded with this `Host` header. Undefined for a name that someone else could point
   * here, as DNS rebinding does. Any port will do, since a forwarded one may differ.
   */
  originFor(header = ""): string | undefined {
    if (!/^[\w.:[\]-]+$/.test(header)) return undefined;
    if (this.public && URL.parse(`${this.public.protocol}//${header}`)?.host === this.public.host)
      return this.public.origin;
    const url = URL.parse(`http://${header}`);
    if (!url) return undefined;
    const isOnNetwork = isIP(withoutBrackets(url.hostname)) !== 0 || url.hostname === hostname().toLowerCase();
    const isOurs = url.hostname === this.name || isLoopback(url.hostname) || (!isLoopback(this.name) && isOnNetwork);
    return isOurs ? url.origin : undefined;
  }
}

function publicUrl(text: string): URL {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url;
  throw new UsageError("--url must be an address with no path or login, such as https://outlast.example.com.");
}

function isLoopback(name: string): boolean {
  const bare = withoutBrackets(name);
  return isIP(bare) ? LOOPBACK.check(bare, isIPv6(bare) ? "ipv6" : "ipv4") : /(^|\.)localhost$/.test(bare);
}

function withoutBrackets(name: string): string {
  return name.replace(/^\[(.*)\]$/, "$1");
}

function networkAddress(): string {
  const all = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
  return all.find(({ family, internal }) => family === "IPv4" && !internal)?.address ?? DEFAULT_HOST;
}
