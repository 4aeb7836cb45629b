// The logins to registries in the user's own settings. A repository's settings give none, since they could name any secret.

import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import { percentDecoded, type Variables } from "#engine";
import { readSmallFile } from "../user-file.js";
import { ECOSYSTEMS } from "./ecosystems.js";
import { userSettings } from "./hosts.js";
import { cargoHome, settingsFiles } from "./settings.js";

export interface RegistryLogin {
  /** The login is for what lies under this address. */
  url: string;
  /** The header's value. */
  authorization: string;
  /** Only a Cargo registry has one: the variable from which Cargo takes its token. */
  variable?: string;
}

/** Stands where a login was, for the tools that refuse to ask without one. */
export const WITHHELD = "withheld";

const URL_LOGIN = /(https?:\/\/)([^\s/"':]*)(?::([^\s/"']*))?@([^\s"',|@]+)/g;

export function registryLogins(env: Variables): RegistryLogin[] {
  const settings = expand(ECOSYSTEMS.map((ecosystem) => userSettings(ecosystem, env)).join("\n"), env);
  const inUrls = [...settings.matchAll(URL_LOGIN)].map(([, scheme, user = "", password = "", rest]) => ({
    url: `${scheme}${rest}`,
    authorization: basic(percentDecoded(user), percentDecoded(password)),
  }));
  // A login that names no scheme goes in the clear only to a registry that the user has set up that way.
  const plain = settings.replace(URL_LOGIN, "$1$4");
  const inClear = new Set(plain.match(/(?<=http:\/\/)[\w.:-]+/g));
  const urlOf = (place: string): string => `${inClear.has(place.replace(/\/.*/, "")) ? "http" : "https"}://${place}`;
  return [
    ...inUrls,
    ...npmLogins(settings, urlOf),
    ...yarnLogins(env, urlOf),
    ...cargoLogins(env),
    ...bundlerLogins(settings, env),
    ...netrcLogins(plain, env),
  ].filter(({ url }) => URL.canParse(url));
}

function basic(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}

function expand(text: string, env: Variables): string {
  return text.replace(/\$\{(\w+)(?:\?|:?-([^}]*))?\}/g, (_, name: string, fallback = "") => env[name] || fallback);
}

function npmLogins(settings: string, urlOf: (place: string) => string): RegistryLogin[] {
  const lines = [
    ...settings.matchAll(/^[ \t]*\/\/(\S+?):(_authToken|_auth|username|_password)[ \t]*=[ \t]*["']?([^\s"']+)/gm),
  ];
  const setting = (place: string, name: string): string | undefined =>
    lines.find((line) => line[1] === place && line[2] === name)?.[3];
  return [...new Set(lines.map(([, place = ""]) => place))].flatMap((place) => {
    const [token, pair, user, password] = ["_authToken", "_auth", "username", "_password"].map((name) =>
      setting(place, name),
    );
    const authorization =
      (token && `Bearer ${token}`) ||
      (pair && `Basic ${pair}`) ||
      (user && password && basic(user, Buffer.from(password, "base64").toString()));
    return authorization ? { url: urlOf(place), authorization } : [];
  });
}

const yarnLogin = z
  .object({ npmRegistryServer: z.string(), npmAuthToken: z.string(), npmAuthIdent: z.string() })
  .partial();
const yarnSettings = yarnLogin.extend({
  npmScopes: z.record(z.string(), yarnLogin).default({}),
  npmRegistries: z.record(z.string(), yarnLogin).default({}),
});

function yarnLogins(env: Variables, urlOf: (place: string) => string): RegistryLogin[] {
  const file = settingsFiles("node", env).find(({ path }) => path.endsWith(".yarnrc.yml"));
  const settings = parsed(expand(file?.text ?? "", env), parseYaml, yarnSettings);
  if (!settings) return [];
  const named = Object.entries(settings.npmRegistries).map(([npmRegistryServer, login]) => ({
    ...login,
    npmRegistryServer,
  }));
  return [settings, ...Object.values(settings.npmScopes), ...named].flatMap((login) => {
    const {
      npmRegistryServer: server = settings.npmRegistryServer ?? "https://registry.yarnpkg.com",
      npmAuthToken: token,
      npmAuthIdent: pair,
    } = login;
    const authorization =
      (token && `Bearer ${token}`) ||
      (pair && `Basic ${pair.includes(":") ? Buffer.from(pair).toString("base64") : pair}`);
    return authorization ? { url: server.startsWith("//") ? urlOf(server.slice(2)) : server, authorization } : [];
  });
}

const cargoSettings = z.object({
  registries: z.record(z.string(), z.object({ index: z.string(), token: z.string() }).partial()),
});

export function cargoLogins(env: Variables): Required<RegistryLogin>[] {
  const credentials = ["credentials.toml", "credentials"].map(
    (name) => readSmallFile(join(cargoHome(env), name)) ?? "",
  );
  const values: Record<string, string | undefined> = {};
  for (const text of [...settingsFiles("rust", env).map((file) => file.text), ...credentials])
    for (const [name, registry] of Object.entries(parsed(text, parseToml, cargoSettings)?.registries ?? {}))
      for (const [key, value] of Object.entries(registry))
        values[`CARGO_REGISTRIES_${name}_${key}`.toUpperCase().replaceAll("-", "_")] = value;
  Object.assign(values, env);
  return Object.entries(values).flatMap(([variable, authorization]) => {
    const index = /^CARGO_REGISTRIES_\w+_TOKEN$/.test(variable) && values[variable.replace(/TOKEN$/, "INDEX")];
    return index && authorization ? { url: index.replace(/^sparse\+/, ""), authorization, variable } : [];
  });
}

/** Bundler names a host's login after the host. Its other settings with two underscores have these first words. */
const BUNDLER_LOGIN = /^BUNDLE_(?!(?:MIRROR|BUILD|LOCAL|GEM)__)(\w+__\w+)(?:=|: *)["']?([^\s"']+).*/gm;

function bundlerLogins(settings: string, env: Variables): RegistryLogin[] {
  const text = [settings, ...Object.entries(env).map(([name, value]) => `${name}=${value}`)].join("\n");
  return [...text.matchAll(BUNDLER_LOGIN)].map(([, name = "", login = ""]) => {
    const [user = "", password = ""] = login.split(/:(.*)/).map(percentDecoded);
    return {
      url: `https://${name.toLowerCase().replaceAll("___", "-").replaceAll("__", ".")}`,
      authorization: basic(user, password),
    };
  });
}

/** Only for the registries that the settings name. The file also has logins to code hosts, which a lock file may name. */
function netrcLogins(settings: string, env: Variables): RegistryLogin[] {
  const text = readSmallFile(env.NETRC || join(env.HOME ?? homedir(), ".netrc")) ?? "";
  const entries = text.replace(/^\s*#.*/gm, "").split(/(?:^|\s)(?=machine\s|default\s)/);
  return [...settings.matchAll(/https?:\/\/([\w.-]+)(?::\d+)?(?:\/[^\s"',|<]*)?/g)].flatMap(([url, host]) => {
    const entry = entries.find((each) => /^machine\s+(\S+)/.exec(each)?.[1] === host) ?? "";
    const [user = "", password] = [/\slogin\s+(\S+)/, /\spassword\s+(\S+)/].map((field) => field.exec(entry)?.[1]);
    return password ? { url, authorization: basic(user, password) } : [];
  });
}

/** Undefined for a file with a mistake, which its own tool will report. */
function parsed<T>(text: string, parse: (text: string) => unknown, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.safeParse(parse(text)).data;
  } catch {
    return undefined;
  }
}

const SECRET_SETTING =
  /((?:token|secret|password|passwd|passphrase|api[-_]?key|_auth|AuthIdent|authorization|^[ \t]*(?:key|otp))["']?[ \t]*(?:[=:][ \t]*|(?<=["'])[ \t]+))(?:"""[\s\S]*?"""|"[^"]*"|'[^']*'|\S+)/gim;
/** Comments may hold an old login. A proxy of the user's cannot be reached from the sandbox, which has its own. */
const UNWANTED = /^[ \t]*([#;]|["']?(https?[-_]?|no[-_]?)?proxy\b).*/gim;

/** A file of settings as a confined command may see it. */
export function withoutLogins(text: string): string {
  return text
    .replace(UNWANTED, "")
    .replace(BUNDLER_LOGIN, "")
    .replace(URL_LOGIN, "$1$4")
    .replace(SECRET_SETTING, `$1"${WITHHELD}"`);
}

/** What must not be shown of these logins. */
export function secretsOf(logins: readonly RegistryLogin[]): string[] {
  return logins.flatMap(({ authorization }) => {
    const value = authorization.replace(/^(Bearer|Basic) /, "");
    if (!authorization.startsWith("Basic ")) return value;
    const [user = "", password] = Buffer.from(value, "base64").toString().split(/:(.*)/s);
    return [value, password || user];
  });
}
