import type { Gate } from "../../../lib/kinds/pattern/model.js";
import type { Attempt } from "../../runtime/attempt.js";
import { runUserCommand, type UserCommandResult } from "../../runtime/user-command.js";
import type { CommandRequest } from "../../sandbox/execute.js";

/** Runs the gate once for `key`, however often it is asked. */
export function runGateCommand(
  attempt: Attempt,
  key: string,
  { command, timeout_ms: timeoutMs, repeatable }: Gate,
  relocate?: CommandRequest["relocate"],
): Promise<UserCommandResult> {
  return runUserCommand(attempt, { name: "gate", key, command, timeoutMs, repeatable, relocate });
}
