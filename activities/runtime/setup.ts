import { HaltError, maskerFor, type Progress, plainCause, type Run } from "#engine";
import { FIRST_SETUP, isSetUp, setupTopic } from "../../lib/store/setups.js";
import type { Store } from "../../lib/store/store.js";
import { registryLogins, secretsOf } from "../../lib/system/packages/logins.js";
import { SetupFiles } from "../../lib/system/setup-files.js";
import { lockedDownloads } from "../../lib/system/worktree-setup.js";
import type { Attempt } from "./attempt.js";
import { runUserCommand, type UserCommandResult } from "./user-command.js";

const TIMEOUT_MS = 60 * 60_000;

/** Runs the worktree's set-up once for `key`, however often it is asked. One that failed is run again after a resume. */
export async function runSetup(attempt: Attempt, key: string): Promise<UserCommandResult> {
  const { store, run, environment } = attempt;
  const { workspace, hosts, roots } = run.spec;
  if (!workspace?.setup || (await isSetUp(store, run.id, key))) return { ok: true, output: "", printed: "" };

  const { command } = workspace.setup;
  const spec = {
    ...run.spec,
    // The lock file may be in a folder above the first root.
    roots: [...new Set([...roots, workspace.path])],
    fixed_roots: true,
    hosts: [...new Set([...hosts, ...workspace.setup.hosts])],
  };
  const mask = maskerFor(
    secretsOf(registryLogins(environment.shell)).map((value) => ({ name: "REGISTRY_LOGIN", value })),
  );
  const locked = await lockedDownloads(workspace.repository ?? workspace.path, workspace.setup, environment.shell);
  const files = new SetupFiles(workspace.path, String(roots[0]), environment.shell);
  const result = await runUserCommand(
    { ...attempt, run: { ...run, spec }, redact: (text) => mask(attempt.redact(text)) },
    {
      name: "set-up",
      key,
      command,
      timeoutMs: TIMEOUT_MS,
      repeatable: true,
      retriedOnResume: true,
      installs: { shell: environment.shell, locked },
      // Only a conversation's worktree outlasts its run, for `rm` to judge.
      beforeStart: workspace.setup.run ? () => files.noteStart() : undefined,
      afterEnd: (endedAt) => files.noteEnd(endedAt),
    },
  );
  if (result.ok) await attempt.notice(setupTopic(key), "The worktree is set up.");
  return result;
}

/** Whether this is the turn or the pattern that has yet to set up its conversation's worktree. */
export async function needsSetup(store: Store, run: Run): Promise<boolean> {
  return run.spec.workspace?.setup?.run === run.id && !(await isSetUp(store, run.id, FIRST_SETUP));
}

/** The activity that comes before such a run's first model call. */
export async function setUpWorktree(attempt: Attempt): Promise<Progress<true>> {
  const { ok, output } = await runSetup(attempt, FIRST_SETUP);
  if (ok) return { next: "done", value: true };
  const { id, spec } = attempt.run;
  const advice = "To use another command, start again with --setup CMD, or with --setup '' for none.";
  const message = `The worktree's set-up failed: ${spec.workspace?.setup?.command}\n${output}\n${advice}`;
  throw new HaltError({ status: "failed", why: plainCause(attempt.redact(message), id) });
}
