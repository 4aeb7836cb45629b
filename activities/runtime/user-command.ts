import { clip, HaltError, OutlastError, plainCause, plainOutput } from "#engine";
import { MainCheckout } from "../../lib/system/worktree-variables.js";
import { type CommandRequest, execute, shell } from "../sandbox/execute.js";
import { requireRoots } from "../tools/files/roots.js";
import { commandResult } from "../tools/shell/run-shell.js";
import { withWithheldNote } from "../tools/withheld.js";
import { contextFor } from "../turn/call-tool.js";
import type { Attempt } from "./attempt.js";

const MAX_OUTPUT_LENGTH = 8000;
const MAX_REPEATS = 3;

export interface UserCommand extends Pick<CommandRequest, "relocate" | "installs" | "beforeStart"> {
  name: "gate" | "set-up" | "test";
  key: string;
  command: string;
  timeoutMs: number;
  /** If its outcome is lost, as in a restart of the machine, it is run again without asking. */
  repeatable?: boolean;
  /** A failure from before the run was last resumed does not stand. */
  retriedOnResume?: boolean;
  /** Is given the time at which each try ended, perhaps more than once. */
  afterEnd?(endedAt: number): Promise<void>;
}

export interface UserCommandResult {
  ok: boolean;
  /** Absent if it was killed at its timeout. */
  exitCode?: number | null;
  /** With its status and the sandbox's advice, for a model. */
  output: string;
  printed: string;
}

/**
 * Runs a command in the first root, once for `key`, however often it is asked. It is the user's own and needs no approval.
 * It runs code that an agent or a package's author wrote, so it is confined.
 */
export async function runUserCommand(attempt: Attempt, asked: UserCommand): Promise<UserCommandResult> {
  const { store, run, redact } = attempt;
  const { name, key, timeoutMs, relocate, installs, beforeStart } = asked;
  const command = MainCheckout.of(run.spec, attempt.commandEnv)?.moveIn(asked.command) ?? asked.command;
  const request = { argv: shell(command), cwd: String(run.spec.roots[0]), timeoutMs, relocate, installs, beforeStart };
  let repeatsLeft = asked.repeatable ? MAX_REPEATS : 0;
  for (let nth = 1; ; nth++) {
    const call = `${name}-${key}.${nth}`;
    const earlier = await store.journal.find(run.id, "call_started", call);
    const isResumed = earlier !== undefined && earlier.at < run.resumed_at;
    requireRoots(run.spec);
    const context = contextFor(attempt, call, earlier?.intent, []);
    const outcome = await execute(context, request);
    if (outcome.endedAt) await asked.afterEnd?.(outcome.endedAt);
    attempt.stop.throwIfAborted();
    requireRoots(run.spec);
    if (outcome.how === "exited" || outcome.how === "timed-out") {
      const { text, error } = await withWithheldNote(
        context,
        { args: { command } },
        await commandResult(context, outcome, timeoutMs / 1000),
      );
      if (error && isResumed && asked.retriedOnResume) continue;
      const shown = (whole: string): string => clip(redact(whole), MAX_OUTPUT_LENGTH);
      const exitCode = outcome.how === "exited" ? outcome.code : undefined;
      return { ok: !error, exitCode, output: shown(text), printed: shown(plainOutput(outcome.output)) };
    }
    if (isResumed) continue;
    if (outcome.how === "unstarted")
      throw new HaltError({ status: "failed", why: plainCause(`The ${name} did not start: ${outcome.cause}`) });
    if (repeatsLeft-- > 0) continue;
    throw new OutlastError(`The ${name} was cut off, and its outcome is unknown. Resuming runs it again.`);
  }
}
