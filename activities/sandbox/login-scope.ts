// Decides which requests a registry's login signs. A code host's token opens far more on its origin than packages.

import { z } from "zod";
import { percentDecoded } from "#engine";
import type { RegistryLogin } from "../../lib/system/packages/logins.js";

/** Where registries give out a login, or a new token for it. */
const ACCOUNT_PATHS = [
  /\/-\/(npm\/v1\/(tokens|user|oidc)|user|v1\/(login|done))(\/|$)/,
  /\/api\/npm\/(auth|[^/]+\/auth\/[^/]+)$/,
  /\/api\/(security|v1\/(api_key(\.\w+)?|me))(\/|$)/,
  /\/(access\/api|ui\/api|service\/rest)\//,
  /\/(v2\/(token|auth)|jwt\/auth|oauth2?\/token|users\/authenticate)$/,
];
const ARCHIVE = /\.(whl|zip|egg|tgz|tar(\.\w+)?)$/;

const npmVersion = z.object({ dist: z.object({ tarball: z.string() }) });
const npmIndex = z.object({ versions: z.record(z.string(), z.unknown()) });
const pythonIndex = z.object({ files: z.array(z.object({ url: z.string() })) });
const cargoConfig = z.object({ dl: z.string() });

export class LoginScope {
  /** By `prefixesOf`. A login signs all that is under one of `folders`, and each of `files`. */
  private readonly folders = new Map<string, RegistryLogin>();
  private readonly files = new Map<string, RegistryLogin>();

  /** `locked` are the addresses in lock files that no agent has changed. */
  constructor(
    private readonly logins: readonly RegistryLogin[],
    locked: readonly string[],
  ) {
    for (const login of logins) this.addFolder(new URL(login.url), login);
    for (const url of locked.flatMap((address) => URL.parse(address) ?? [])) {
      const login = this.nearest(url);
      if (login) this.addFolder(url, login);
    }
  }

  loginFor(url: URL): RegistryLogin | undefined {
    // As the most lenient server would read it.
    const parts = percentDecoded(percentDecoded(url.pathname))
      .toLowerCase()
      .split(/[/\\]/)
      .flatMap((part) => part.replace(/;.*/s, "").trim() || []);
    const path = `/${parts.filter((part) => part !== ".").join("/")}`;
    const isMalformed = /%(?![0-9a-f]{2})|%(2e|2f|5c|25)/i.test(path);
    if (isMalformed || parts.includes("..") || ACCOUNT_PATHS.some((pattern) => pattern.test(path))) return undefined;
    const prefixes = prefixesOf(url);
    return prefixes.flatMap((prefix) => this.folders.get(prefix) ?? [])[0] ?? this.files.get(prefixes[0] ?? "");
  }

  /** The login of the same origin that has the most of the path in common. */
  nearest(url: URL): RegistryLogin | undefined {
    const prefixes = prefixesOf(url);
    const shared = (login: RegistryLogin): number =>
      prefixesOf(new URL(login.url)).filter((prefix) => prefixes.includes(prefix)).length;
    return this.logins.filter((login) => shared(login) > 0).sort((a, b) => shared(b) - shared(a))[0];
  }

  /** Takes in the downloads that a registry names at `from`. Gives whether the login signs any of them for that alone. */
  addDownloads(login: RegistryLogin, from: URL, addresses: readonly string[]): boolean {
    const outside = addresses
      .flatMap((address) => URL.parse(address, from.href) ?? [])
      .filter((url) => url.origin === from.origin && !prefixesOf(url).some((prefix) => this.folders.has(prefix)));
    for (const url of outside) this.files.set(prefixesOf(url)[0] ?? "", login);
    return outside.length > 0;
  }

  /** Cargo's index names one folder for all its crates. */
  addCrates(login: RegistryLogin, config: string): void {
    const template = cargoConfig.safeParse(parsedJson(config)).data?.dl;
    const url = template && URL.parse(template.replace(/[^/]*\{.*/s, ""));
    if (url && url.origin === new URL(login.url).origin) this.addFolder(url, login);
  }

  private addFolder(url: URL, login: RegistryLogin): void {
    const [prefix = ""] = prefixesOf(url);
    if (!this.folders.has(prefix)) this.folders.set(prefix, login);
  }
}

/** The downloads in a page of an npm or Python index. Other links, such as a README's, are anyone's to write. */
export function downloadsIn(page: string): string[] {
  const json = parsedJson(page);
  const versions = [json, ...Object.values(npmIndex.safeParse(json).data?.versions ?? {})];
  const tarballs = versions.flatMap((version) => npmVersion.safeParse(version).data?.dist.tarball ?? []);
  const links =
    json === undefined
      ? [...page.matchAll(/\shref=["']([^"']*)/gi)].map(([, link = ""]) => link.replaceAll("&#43;", "+"))
      : (pythonIndex.safeParse(json).data?.files.map(({ url }) => url) ?? []);
  const archives = links.map((link) => link.replace(/[?#].*/s, "")).filter((link) => ARCHIVE.test(link));
  return [...tarballs, ...archives.flatMap((link) => [link, `${link}.metadata`])];
}

/** The address and each folder above it, up to its origin, in one spelling. */
function prefixesOf({ origin, pathname }: URL): string[] {
  const parts = pathname.split("/").flatMap((part) => encodeURIComponent(percentDecoded(part)) || []);
  return [...parts.map((_, index) => [origin, ...parts.slice(0, parts.length - index)].join("/")), origin];
}

function parsedJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
