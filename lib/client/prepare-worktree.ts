import { join } from "node:path";
import { OutlastError, plural, printable, sandboxRefusal, type TurnSpec, type WorktreeSetup } from "#engine";
import { decodeName } from "../system/git.js";
import { missingSupport } from "../system/sandbox-support.js";
import { isSecret } from "../system/secret-paths.js";
import { copyIncluded } from "../system/worktree-include.js";
import { setupNotice } from "../system/worktree-setup.js";
import type { Session } from "./session.js";

interface NewWorktree {
  /** The run that will work in it. */
  run: string;
  spec: TurnSpec;
  path: string;
  repository: string;
  setup: WorktreeSetup | undefined;
  /** The user named the command, so it is never passed over. */
  isTyped: boolean;
}

/** Copies the files that `.worktreeinclude` lists, and says what the run will set the worktree up with. */
export async function prepareWorktree(session: Session, worktree: NewWorktree): Promise<WorktreeSetup | undefined> {
  const { run, spec, path, repository, setup, isTyped } = worktree;
  const env = session.environment().shell;
  const copied = await copyIncluded(repository, path, env);
  if (copied.length > 0) session.notice(`Copied ${plural(copied.length, "file")} that .worktreeinclude lists.`);
  const secret = spec.sandbox !== "process" && copied.map(decodeName).find((name) => isSecret(join(path, name)));
  if (secret)
    session.notice(`The sandbox closes secret files, such as ${printable(secret)}. --pass-env gives commands a value.`);
  if (!setup || (spec.read_only && !isTyped)) return undefined;

  const obstacle = spec.sandbox === "auto" && (await missingSupport(env, spec.roots));
  if (obstacle && isTyped) throw new OutlastError(sandboxRefusal(obstacle));
  session.notice(
    obstacle ? "The worktree's packages are not installed, since that needs the sandbox." : setupNotice(setup),
  );
  return obstacle ? undefined : { ...setup, run };
}
