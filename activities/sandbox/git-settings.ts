// What a command is given of the user's own git configuration.

import { writeFileSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { expandHome, isWithinAny, type Variables } from "#engine";
import { configVariables } from "../../lib/system/git.js";
import { readText } from "../../lib/system/home.js";
import { resolveLinks } from "../tools/files/links.js";
import type { ToolContext } from "../tools/tool.js";
import type { GitSettings } from "./git.js";
import { LARGE_BYTES } from "./git-copy.js";
import { CREDENTIAL } from "./toolchains.js";

/** Includes are dropped because git has already resolved them. */
const DROPPED = /^(include|includeif|credential|sendemail)\.|\.(extraheader|cookiefile|pass)$/;
const PATH_SETTINGS = [
  "core.excludesfile",
  "core.attributesfile",
  "core.hookspath",
  "commit.template",
  "init.templatedir",
];

/** The global configuration as one file, without its credentials. */
export function globalConfig(settings: GitSettings): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const isHarmless = (key: string, value: string): boolean =>
    /^(user|author|committer)\.(name|email)$/.test(key) ||
    PATH_SETTINGS.includes(key) ||
    !(DROPPED.test(key) || CREDENTIAL.test(`${key} ${value}`));
  // Large packs are read-only, so `git gc` would fail to replace them, or leave a second copy.
  const keepPacks = { key: "gc.bigPackThreshold", value: String(LARGE_BYTES) };
  return [...settings.filter(({ scope, key, value }) => scope === "global" && isHarmless(key, value)), keepPacks]
    .map(({ key, value }) => {
      const [, section, subsection, name] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/.exec(key) ?? [];
      return `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n\t${name} = ${quoted(value)}\n`;
    })
    .join("");
}

/** The files that the global configuration names. Not a repository's own, which a command may have written. */
export function namedFiles(settings: GitSettings, { roots }: ToolContext): string[] {
  return settings
    .filter(({ scope, key }) => scope === "global" && PATH_SETTINGS.includes(key))
    .map(({ value }) => expandHome(value, roots.userHome))
    .filter(isAbsolute);
}

/** A hidden file looks like a device, which `git add --all` would choke on. The user's own excludes still apply. */
export function ignoredByGit(
  secrets: string[],
  file: string,
  settings: GitSettings,
  { env, roots }: ToolContext,
): Variables {
  // The file is copied for the command to read, so a repository's setting counts only if it names an open one.
  const isOpen = (path: string): boolean => !roots.hides(path) && isWithinAny(roots.all, path);
  const configured = settings
    .filter(({ key, value }) => key === "core.excludesfile" && value)
    .map(({ scope, value }) => ({ scope, path: expandHome(value, roots.userHome) }))
    .map(({ scope, path }) => ({ scope, path: resolveLinks(isAbsolute(path) ? path : join(roots.first, path)) }))
    .findLast(({ scope, path }) => scope === "global" || scope === "system" || isOpen(path));
  const userExcludes = configured?.path ?? join(env.XDG_CONFIG_HOME || join(roots.userHome, ".config"), "git/ignore");
  const names = secrets.map((path) => basename(path).replace(/\W/gu, "\\$&"));
  writeFileSync(file, [readText(userExcludes), ...names].join("\n"));
  return configVariables([["core.excludesFile", file]], env);
}

/** A container lacks the user's git configuration, and git cannot commit without a name. */
export function gitIdentity(settings: GitSettings): Variables {
  const [name, email] = ["user.name", "user.email"].map(
    (wanted) => settings.findLast(({ key }) => key === wanted)?.value || undefined,
  );
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}
