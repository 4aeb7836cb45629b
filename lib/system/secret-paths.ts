import { homedir } from "node:os";
import { basename, join } from "node:path";
import { mayBeWithinAny } from "#engine";
import type { Home } from "./home.js";

/** Files and folders that hold credentials, relative to the user's home. */
export const SECRET_HOME_PATHS: readonly string[] = [
  ".ssh",
  ".aws",
  ".azure",
  ".gnupg",
  ".kube",
  ".password-store",
  ".config/gcloud",
  ".config/gh",
  ".config/git/credentials",
  ".docker/config.json",
  ".cargo/credentials.toml",
  ".codex/auth.json",
  ".claude/.credentials.json",
  ".claude.json",
  ".local/share/keyrings",
  "Library/Keychains",
  ".git-credentials",
  ".netrc",
  ".npmrc",
  ".pgpass",
  ".pypirc",
];

/** Names of files that hold credentials in any folder. `*` is the only wildcard. */
const SECRET_NAME_GLOBS: readonly string[] = [
  ".env*",
  "*.env",
  ".netrc",
  ".git-credentials",
  "id_rsa",
  "id_dsa",
  "id_ecdsa",
  "id_ecdsa_sk",
  "id_ed25519",
  "id_ed25519_sk",
  "*.pem",
  "*.key",
  "*.p12",
  "*.pfx",
];

/** The exceptions to `SECRET_NAME_GLOBS`: templates that projects publish. */
const PUBLIC_NAME_GLOBS: readonly string[] = [
  ".env*.example",
  ".env*.sample",
  ".env*.template",
  ".env*.dist",
  "*example.env",
  "*sample.env",
  "*template.env",
];

export const SECRET_NAME = anyOf(SECRET_NAME_GLOBS);
const PUBLIC_NAME = anyOf(PUBLIC_NAME_GLOBS);

/** Kept, because a checkpoint asks about every file in a root. */
let lastHome: { path: string; holds(path: string): boolean } | undefined;

function anyOf(globs: readonly string[]): RegExp {
  return new RegExp(`^(${globs.join("|").replaceAll(".", "\\.").replaceAll("*", ".*")})$`, "isu");
}

/** `userHome` is the run's `HOME` as a real path. Letter case is ignored, as some file systems ignore it. */
export function isSecret(realPath: string, userHome: string = homedir()): boolean {
  const name = basename(realPath);
  if (SECRET_NAME.test(name) && !PUBLIC_NAME.test(name)) return true;
  if (lastHome?.path !== userHome)
    lastHome = { path: userHome, holds: mayBeWithinAny(SECRET_HOME_PATHS.map((secret) => join(userHome, secret))) };
  return lastHome.holds(realPath);
}

/** What Outlast keeps for itself: the store, the signing key, runs' environments and providers' keys. */
export function privatePaths(home: Home): string[] {
  return [
    home.data,
    home.state,
    home.cache,
    ...[".env", "mcp.json", "apis.toml"].map((name) => join(home.config, name)),
  ];
}
