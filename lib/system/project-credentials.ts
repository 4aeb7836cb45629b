// The credentials in a project's own settings. Git and npm must read those files, so they cannot be closed like `.env`.

import { dirname, join, resolve } from "node:path";
import { credentialsIn, type Variables } from "#engine";
import { isCheckoutTop } from "./git.js";
import { gitDirAt } from "./git-dirs.js";
import { readSmallFile } from "./user-file.js";

/** Matches only values that look generated, so that a repository cannot get ordinary words in its code masked. */
const NPM_TOKEN = /_(?:authToken|auth|password)\s*=\s*["']?((?=[\w+/=.-]*[A-Z\d])[\w+/=.-]{12,})/g;

/** `variables`, and the roots' credentials under names of their own. For masking, and never for an environment. */
export function withProjectCredentials(variables: Variables, roots: readonly string[]): Variables {
  const folders = roots.flatMap(upToRepository);
  const lines = folders.flatMap((folder) => (readSmallFile(gitConfigOf(folder)) ?? "").split("\n"));
  const ofGit = lines.flatMap((line) => credentialsIn({ line }).flatMap(({ parts }) => parts));
  const ofNpm = folders.flatMap((folder) =>
    [...(readSmallFile(join(folder, ".npmrc")) ?? "").matchAll(NPM_TOKEN)].flatMap(([, token]) => token ?? []),
  );
  return { ...variables, ...numbered("GIT_CONFIG_SECRET", ofGit), ...numbered("NPMRC_SECRET", ofNpm) };
}

function numbered(name: string, values: string[]): Variables {
  return Object.fromEntries([...new Set(values)].map((value, index) => [`${name}_${index + 1}`, value]));
}

function upToRepository(folder: string): string[] {
  const isTop = isCheckoutTop(folder) || folder === dirname(folder);
  return isTop ? [folder] : [folder, ...upToRepository(dirname(folder))];
}

/** Found without running git, since this is done before every step. */
function gitConfigOf(folder: string): string {
  const own = gitDirAt(folder);
  return resolve(own, readSmallFile(join(own, "commondir"))?.trim() ?? "", "config");
}
