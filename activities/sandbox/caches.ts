// Where confined commands keep what they download and build. They must not be able to poison the caches that the user's
// own commands trust, so they have others, and only read the user's.

import { chmodSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, shellWord, type Variables, type Workspace } from "#engine";
import { hashOf } from "../../lib/store/blobs.js";
import { writePrivate } from "../../lib/system/home.js";
import { isRunBy } from "../../lib/system/packages/ecosystems.js";
import { goCacheProxy, goSetting } from "../../lib/system/packages/settings.js";
import { onPath, pathOutside } from "../../lib/system/programs.js";
import { readSmallFile } from "../../lib/system/user-file.js";

const CACHES = [
  "npm_config_cache",
  "YARN_CACHE_FOLDER",
  "BUN_INSTALL_CACHE_DIR",
  "PIP_CACHE_DIR",
  "UV_CACHE_DIR",
  "GOCACHE",
  "GOPATH",
  "GOMODCACHE",
  "CARGO_HOME",
];
/** Only for a worktree that is set up. Another checkout's packages were installed with the user's own, and point there. */
const INSTALL_CACHES = [
  "pnpm_config_store_dir",
  "YARN_GLOBAL_FOLDER",
  "POETRY_CACHE_DIR",
  "PIPENV_CACHE_DIR",
  "PDM_CACHE_DIR",
  "PDM_LOG_DIR",
  "VIRTUALENV_OVERRIDE_APP_DATA",
  "COMPOSER_CACHE_DIR",
  "BUNDLE_USER_CACHE",
];
const DEFAULT_GO_PROXY = "https://proxy.golang.org,direct";

/** The `mktemp` of macOS ignores TMPDIR unless it is given a template, and the folder that it uses holds other programs' files. */
export const MKTEMP = `#!/bin/sh
flags= prefix=tmp
while getopts :dqut: flag; do
  case $flag in t) prefix=$OPTARG ;; [dqu]) flags="$flags -$flag" ;; *) exec /usr/bin/mktemp "$@" ;; esac
done
[ "$OPTIND" -le $# ] && exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "\${TMPDIR%/}/$prefix.XXXXXXXXXX"
`;

export function cacheVariables(caches: string, workspace: Workspace | undefined, env: Variables): Variables {
  const names = [...CACHES, ...(workspace?.setup ? installCaches(workspace.path, workspace.setup.command, env) : [])];
  return Object.fromEntries(names.map((name) => [name, join(caches, name.toLowerCase())]));
}

/** Elsewhere npm would warn of pnpm's setting, and Bundler would miss the gems that the user has installed. */
function installCaches(worktree: string, command: string, env: Variables): string[] {
  const usesPnpm = /\bpnpm\b/.test(command) || existsSync(join(worktree, "pnpm-lock.yaml"));
  return [
    ...INSTALL_CACHES,
    // pnpm downloads the version of itself that a project pins into its home.
    ...(usesPnpm ? ["npm_config_store_dir", "PNPM_HOME"] : []),
    ...(corepackLacksPin(worktree, env) ? ["COREPACK_HOME"] : []),
    ...(isRunBy(command, "ruby") ? ["BUNDLE_PATH"] : []),
  ];
}

/** Whether the project pins a package manager that Corepack would have to download. The user's own has their defaults. */
function corepackLacksPin(worktree: string, env: Variables): boolean {
  const manifest = readSmallFile(join(worktree, "package.json")) ?? "";
  const [, name, version] = /"packageManager"\s*:\s*"(\w+)@(\d[\w.-]*)/.exec(manifest) ?? [];
  const theirs = env.COREPACK_HOME || join(env.XDG_CACHE_HOME || join(String(env.HOME), ".cache"), "node/corepack");
  return Boolean(name && version && !existsSync(join(theirs, "v1", name, version)));
}

/** Go fills its own module cache from the user's. */
export function goVariables(userHome: string, env: Variables, isOffline: boolean): Variables {
  const users = { ...env, HOME: userHome };
  const cache = goCacheProxy(users);
  if (!cache) return {};

  // A proxy with a login stays out of the command's sight, as its file does.
  const proxies = (goSetting("GOPROXY", users) ?? DEFAULT_GO_PROXY).replace(
    /(?<=:\/\/)[^/,|]*@/g,
    env.GOPROXY ? "$&" : "",
  );
  // With no network, the names of private modules can reach nobody.
  if (isOffline) return { GOPROXY: `${cache}|${proxies}`, GONOPROXY: "none" };
  // The cache would take its own newest version for the latest, so a real proxy is asked first.
  const [first] = /^https?:[^,|]+/.exec(proxies) ?? [];
  return { GOPROXY: [first, cache, proxies].filter(Boolean).join("|") };
}

/** A folder for the front of PATH, made in `parent`, with scripts that stand in for programs. Undefined if none is needed. */
export function wrappersFor(
  parent: string,
  caches: string,
  userHome: string,
  env: Variables,
  workspace?: Workspace,
): string | undefined {
  const uv = workspace?.setup && shadowedUv(workspace.path, env);
  const cargo = onPath("cargo", env);
  const cargoHome = env.CARGO_HOME || join(userHome, ".cargo");
  const scripts = Object.entries({
    ...(cargo && existsSync(cargoHome) && { cargo: cargoWrapper(cargo, cargoHome, join(caches, "cargo_home")) }),
    ...(uv && { uv: `#!/bin/sh\nexec ${shellWord(uv)} "$@"\n` }),
    ...(process.platform === "darwin" && { mktemp: MKTEMP }),
  });
  if (scripts.length === 0) return undefined;
  const folder = join(parent, hashOf(JSON.stringify(scripts)).slice(0, 12));
  for (const [name, script] of scripts) {
    const path = join(folder, name);
    if (onPath(name, { PATH: folder })) continue;
    mkdirSync(folder, { recursive: true });
    writePrivate(path, script, { keep: true });
    chmodSync(path, 0o700);
  }
  return folder;
}

/** The uv that set the worktree up, if that installed another, as tox-uv brings. Versions cannot read each other's cache. */
function shadowedUv(worktree: string, env: Variables): string | undefined {
  const first = onPath("uv", env);
  return first && isWithin(worktree, first) ? onPath("uv", { PATH: pathOutside([worktree], env) }) : undefined;
}

/**
 * Cargo has one home and no second place to look, so its home is first given what the user has downloaded since the last
 * time. This is done inside the sandbox, since a command may have left links in that home.
 */
function cargoWrapper(cargo: string, theirs: string, ours: string): string {
  return `#!/bin/sh
theirs=${shellWord(theirs)} ours=${shellWord(ours)}
[ "$CARGO_HOME" = "$ours" ] && (
  mkdir -p "$ours" || exit
  # Cargo finds the user's settings by itself in a folder above the project, and must not read them twice.
  case $PWD/ in ${shellWord(dirname(theirs))}/*) rm -f "$ours/config.toml" ;;
    *) [ -r "$theirs/config.toml" ] && ln -sf "$theirs/config.toml" "$ours/config.toml" ;; esac
  cd "$theirs" || exit
  stamp=$ours/.copied-${hashOf(theirs).slice(0, 12)}
  if [ -e "$stamp" ]; then set -- -cnewer "$stamp"; else set --; fi
  : >"$stamp.$$"
  if [ -n "$(find registry/index registry/cache git/db -type d "$@" | head -n 1)" ]; then
    find registry/index git/db \\( -type f -o -type d -empty \\) "$@" | tar -cf - -T - | tar -xf - --no-same-owner -C "$ours"
    find -L "$ours/registry/cache" -type l -exec rm -f {} +
    for crates in registry/cache/*/; do
      [ -d "$crates" ] && mkdir -p "$ours/$crates" &&
        find "$theirs/$crates" -name '*.crate' -exec sh -c 'ln -s "$@" "$0"' "$ours/$crates" {} +
    done
  fi
  mv -f "$stamp.$$" "$stamp"
) </dev/null >/dev/null 2>&1
exec ${shellWord(cargo)} "$@"
`;
}
