import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parse } from "dotenv";
import { KEY_VARIABLES, OutlastError, type Variables, variablesNamed } from "#engine";
import { findCheckoutTop, gitSync } from "./git.js";
import { type Home, readText } from "./home.js";

/** The providers' keys in a project's `.env` that the user has not set. */
export interface FolderKeys {
  path: string;
  names: string[];
  /** Whoever wrote the repository chose them, so they are not used. */
  tracked: boolean;
}

/** Not by Node's own `parseEnv`, which loses the key after a line of spaces or an indented comment. */
export function readEnvFile(path: string): Variables {
  // A Python virtualenv is often a folder of this name.
  if (!existsSync(path) || !statSync(path).isFile()) return {};
  const text = readText(path) ?? "";
  // PowerShell's `>` writes UTF-16, in which no line would be found.
  if (text.includes("\0")) throw new OutlastError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  return parse(text);
}

/** `own` are the user's settings. `values` are the keys that may be added to them. */
export function readFolderKeys(folder: string, own: Variables): { found?: FolderKeys; values: Variables } {
  const path = join(folder, ".env");
  let all: Variables;
  try {
    all = readEnvFile(path);
  } catch (error) {
    // git-crypt leaves a tracked `.env` that is no text.
    if (isTracked(path, own)) return { values: {} };
    throw error;
  }
  const names = KEY_VARIABLES.filter((name) => all[name]?.trim() && !own[name]);
  if (names.length === 0) return { values: {} };
  const tracked = isTracked(path, own);
  const values = tracked ? {} : Object.fromEntries(names.map((name) => [name, all[name]]));
  return { found: { path, names, tracked }, values };
}

/** Checks both a link and its target. In a repository that git cannot read, any file counts as tracked. */
function isTracked(path: string, variables: Variables): boolean {
  return [...new Set([path, realpathSync(path)])].some((file) => {
    if (!findCheckoutTop(dirname(file))) return false;
    const env = variablesNamed(/^(PATH|HOME|XDG_CONFIG_HOME)$/, variables);
    return gitSync(env, dirname(file), ["ls-files", "--", `:(literal,icase)${basename(file)}`])?.length !== 0;
  });
}

export function whyUnused({ path, names }: FolderKeys): string {
  return `${path} has ${names.join(", ")}, but a .env that git tracks is never used.`;
}

export function keyAdvice(home: Home): string {
  return `Put your own key in the environment, or in ${join(home.config, ".env")}.`;
}
