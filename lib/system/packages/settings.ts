// Where the user's package managers keep their settings.

import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { Variables } from "#engine";
import { onPath } from "../programs.js";
import { readSmallFile } from "../user-file.js";
import type { Ecosystem } from "./managers.js";

export interface SettingsFile {
  path: string;
  text: string;
}

/** The user's files of settings for an ecosystem's tools, of those that exist. */
export function settingsFiles(ecosystem: Ecosystem, env: Variables): SettingsFile[] {
  const home = env.HOME ?? homedir();
  const config = env.XDG_CONFIG_HOME || join(home, ".config");
  const support = join(home, "Library/Application Support");
  const cargo = env.CARGO_HOME || join(home, ".cargo");
  const node = onPath("node", env);
  const paths: Record<Ecosystem, Array<string | undefined>> = {
    node: [
      env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || join(home, ".npmrc"),
      env.npm_config_globalconfig || env.NPM_CONFIG_GLOBALCONFIG,
      node && join(dirname(realpathSync.native(node)), "../etc/npmrc"),
      "/etc/npmrc",
      ...[".yarnrc", ".yarnrc.yml", ".bunfig.toml", "Library/Preferences/pnpm/rc"].map((name) => join(home, name)),
      join(config, "pnpm/rc"),
    ],
    python: [
      env.PIP_CONFIG_FILE,
      env.UV_CONFIG_FILE,
      join(home, ".pip/pip.conf"),
      ...[config, support].flatMap((folder) =>
        ["pip/pip.conf", "uv/uv.toml", "pypoetry/config.toml", "pdm/config.toml"].map((name) => join(folder, name)),
      ),
      ...["pip.conf", "xdg/pip/pip.conf", "uv/uv.toml"].map((name) => join("/etc", name)),
    ],
    rust: [join(cargo, "config.toml"), join(cargo, "config")],
    go: [env.GOENV || join(process.platform === "darwin" ? support : config, "go/env")],
    ruby: [env.BUNDLE_USER_CONFIG || join(home, ".bundle/config"), join(home, ".gemrc")],
    php: [join(config, "composer/config.json"), join(home, ".composer/config.json")],
    java: [join(home, ".m2/settings.xml"), join(home, ".gradle/init.gradle")],
  };
  return [...new Set(paths[ecosystem])].flatMap((path) => {
    const text = path && readSmallFile(path);
    return path && text ? { path, text } : [];
  });
}
