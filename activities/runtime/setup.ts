import type { Attempt } from "./attempt.js";
import { runUserCommand, type UserCommandResult } from "./user-command.js";

const TIMEOUT_MS = 60 * 60_000;

/** Runs the worktree's set-up once for `key`, however often it is asked. One that failed is run again after a resume. */
export async function runSetup(attempt: Attempt, key: string): Promise<UserCommandResult> {
  const { store, run } = attempt;
  const { workspace, hosts, roots } = run.spec;
  const topic = `set-up-${key}`;
  // A command's files go when its run ends, so only the journal remembers a success after a resume.
  if (!workspace?.setup || (await store.journal.find(run.id, "notice", topic))) return { ok: true, output: "" };

  const { command } = workspace.setup;
  // The lock file may be in a folder above the first root.
  const spec = {
    ...run.spec,
    roots: [...new Set([...roots, workspace.path])],
    hosts: [...new Set([...hosts, ...workspace.setup.hosts])],
  };
  const result = await runUserCommand(
    { ...attempt, run: { ...run, spec } },
    { name: "set-up", key, command, timeoutMs: TIMEOUT_MS, repeatable: true, retriedOnResume: true },
  );
  if (result.ok) await attempt.notice(topic, "The worktree is set up.");
  return result;
}
