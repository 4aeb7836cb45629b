import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { shellWord } from "#engine";
import { programPath } from "../../system/installation.js";
import type { Repository } from "../store/repository.js";

/**
 * Every hook calls this one script, and does nothing where it is missing. So the hooks name no path of one machine and
 * can be committed. It is in git's hooks folder because sandboxed commands cannot write there.
 */
const LAUNCHER = "hooks/outlast";

export function launcherIn({ commonDir }: Repository): string {
  return join(commonDir, LAUNCHER);
}

/** A line of shell that always succeeds. */
export function callTo(...args: string[]): string {
  const path = `$(git rev-parse --git-common-dir 2>/dev/null)/${LAUNCHER}`;
  return `outlast_hook="${path}"; [ ! -x "$outlast_hook" ] || "$outlast_hook" ${args.join(" ")} || true`;
}

export function writeLauncher(repository: Repository): void {
  const program = [process.execPath, programPath("graphHook")].map(shellWord).join(" ");
  const script = `#!/bin/sh
# Written by \`outlast graph init\`, and removed by \`outlast graph uninstall\`.
unset $(git rev-parse --local-env-vars)
case "$1" in
  post-commit | post-checkout)
    # A rebase fires these for each of its commits, and post-rewrite at its end.
    [ -d "$(git rev-parse --git-path rebase-merge)" ] && exit 0 ;;
esac
case "$1" in
  post-*) (trap '' HUP; exec ${program} "$@") </dev/null >/dev/null 2>&1 & ;;
  *) ${program} "$@" 2>/dev/null ;;
esac
exit 0
`;
  mkdirSync(dirname(launcherIn(repository)), { recursive: true });
  writeFileSync(launcherIn(repository), script, { mode: 0o755 });
}
