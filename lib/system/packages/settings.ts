// Where the user's package managers keep their settings.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Variables, variablesNamed } from "#engine";
import { onPath } from "../programs.js";
import { readSmallFile } from "../user-file.js";
import { ECOSYSTEMS, type Ecosystem } from "./ecosystems.js";

export interface SettingsFile {
  path: string;
  text: string;
  /** It has the tool read another file in this one's place. */
  variable?: string;
}

type Candidate = string | undefined | { path: string; variable: string };

const CERTIFICATE_VARIABLES =
  /^(NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|(REQUESTS|CURL)_CA_BUNDLE|PIP_CERT|CARGO_HTTP_CAINFO|npm_config_cafile)$/i;
const CERTIFICATE_SETTING =
  /^\s*(?:cafile|cert|cainfo|(?:httpsC|c)aFilePath|BUNDLE_SSL_CA_CERT)\s*[=: ]\s*["']?(\/[^"'\r\n]+)/gm;

export function cargoHome(env: Variables): string {
  return env.CARGO_HOME || join(env.HOME ?? homedir(), ".cargo");
}

export function goSetting(name: string, env: Variables): string | undefined {
  return env[name] || new RegExp(`^${name}=(.+)$`, "m").exec(settingsFiles("go", env)[0]?.text ?? "")?.[1];
}

/** The user's module cache has the layout of a proxy. This is its address for `GOPROXY`, if there is one. */
export function goCacheProxy(env: Variables): string | undefined {
  const [gopath = ""] = (goSetting("GOPATH", env) ?? join(env.HOME ?? homedir(), "go")).split(delimiter);
  const downloads = join(goSetting("GOMODCACHE", env) ?? join(gopath, "pkg/mod"), "cache/download");
  return existsSync(downloads) ? pathToFileURL(downloads).href.replace(/[,|]/g, encodeURIComponent) : undefined;
}

/** The user's files of settings for an ecosystem's tools, of those that exist. */
export function settingsFiles(ecosystem: Ecosystem, env: Variables): SettingsFile[] {
  const files = candidatesOf(ecosystem, env).flatMap((candidate) => {
    const file = typeof candidate === "string" ? { path: candidate } : candidate;
    const text = file?.path && readSmallFile(file.path);
    return file && text ? { ...file, text } : [];
  });
  return files.filter(({ path }, index) => files.findIndex((other) => other.path === path) === index);
}

/** The authorities that the user's tools have been told to trust. */
export function certificateFiles(env: Variables): string[] {
  const texts = ECOSYSTEMS.flatMap((ecosystem) => settingsFiles(ecosystem, env)).map(({ text }) => text);
  const inFiles = [...texts.join("\n").matchAll(CERTIFICATE_SETTING)].map(([, path = ""]) => path.trim());
  return [...new Set([...Object.values(variablesNamed(CERTIFICATE_VARIABLES, env)), ...inFiles])].flatMap((path) =>
    path && isAbsolute(path) ? path : [],
  );
}

function candidatesOf(ecosystem: Ecosystem, env: Variables): Candidate[] {
  const home = env.HOME ?? homedir();
  const config = env.XDG_CONFIG_HOME || join(home, ".config");
  const support = join(home, "Library/Application Support");
  const named = (variable: string, usual: string): Candidate => ({
    variable,
    path: env[variable] || env[variable.toUpperCase()] || usual,
  });
  switch (ecosystem) {
    case "node": {
      const node = onPath("node", env);
      return [
        named("npm_config_userconfig", join(home, ".npmrc")),
        named("npm_config_globalconfig", node ? join(realpathSync.native(node), "../../etc/npmrc") : ""),
        "/etc/npmrc",
        ...[".yarnrc", ".yarnrc.yml", ".bunfig.toml", "Library/Preferences/pnpm/rc"].map((name) => join(home, name)),
        join(config, "pnpm/rc"),
      ];
    }
    case "python":
      return [
        named("PIP_CONFIG_FILE", join(config, "pip/pip.conf")),
        env.UV_CONFIG_FILE,
        join(home, ".pip/pip.conf"),
        ...[config, support].flatMap((folder) =>
          ["pip/pip.conf", "uv/uv.toml", "pypoetry/config.toml", "pdm/config.toml"].map((name) => join(folder, name)),
        ),
        ...["pip.conf", "xdg/pip/pip.conf", "uv/uv.toml"].map((name) => join("/etc", name)),
      ];
    case "rust":
      return ["config.toml", "config"].map((name) => join(cargoHome(env), name));
    case "go":
      return [named("GOENV", join(process.platform === "darwin" ? support : config, "go/env"))];
    case "ruby":
      return [named("BUNDLE_USER_CONFIG", join(home, ".bundle/config")), join(home, ".gemrc")];
    case "php":
      return [join(config, "composer/config.json"), join(home, ".composer/config.json")];
    case "java":
      return [join(home, ".m2/settings.xml"), join(home, ".gradle/init.gradle")];
  }
}
