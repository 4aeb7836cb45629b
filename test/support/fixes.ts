import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, say } from "./model-server.js";
import { DONE, report } from "./scans.js";
import { repository } from "./work.js";

export const FIX = "sed -i 's|echo|[ $2 = 0 ] \\&\\& echo 0 \\|\\| echo|' share.sh";
export const TEST = `echo 'test "$(sh share.sh 4 0)" = 0' > tests/zero.sh`;
export const MESSAGE = "Divides by zero.";

/** The project of work.ts, with a bug in share.sh. */
export function buggy(stack, files = {}) {
  const own = { "share.sh": "echo $(($1 / $2))\n", "tests/share.sh": 'test "$(sh share.sh 4 2)" = 2\n' };
  return repository(stack, { ...own, ...files });
}

export const bug = (more = {}) => report("share.sh", 1, { code: "echo $(($1 / $2))", message: MESSAGE, ...more });

const offers = ({ tools }, name) => tools.some((tool) => (tool.name ?? tool) === name);
const opens = ({ role, text }) => role === "user" && text.includes("go into its commit message");

/**
 * Scripts a scan and its fixes. A reviewer makes the `reports`, and a verifier confirms each unless `verdict` says otherwise.
 * `attempts` are a fix's commands, one for each attempt, or a function of its first message that gives them.
 * `instead` may give a fix's agent another reply.
 */
export function script(
  stack,
  attempts,
  { reports = [bug()], verdict = (_: string) => "confirmed", instead = (_): unknown => false } = {},
) {
  stack.model.script((request) => {
    const { messages } = request;
    const step = messages
      .slice(Math.max(0, messages.findLastIndex(opens)))
      .filter(({ role }) => role === "assistant").length;
    if (offers(request, "finish_review")) return reports[step] ?? DONE;
    if (offers(request, "judge_finding"))
      return call("judge_finding", { verdict: verdict(messages[0].text), reason: "I read it." });
    const commands = typeof attempts === "function" ? attempts(messages[0].text) : attempts;
    const command = commands[Math.min(messages.filter(opens).length, commands.length) - 1];
    return instead(request) || (step === 0 ? call("run_shell", { command }) : say("Zero people now get zero."));
  });
}

/** Scans the project, and gives the id of its first finding. */
export async function found(stack, options = {}) {
  const { scans, runs } = stack.outlast;
  const { findings } = await runs.wait((await scans.start({ model: "local/m", verify: false, ...options })).id);
  stack.model.requests.length = 0;
  return findings[0].fingerprint;
}

/** What opened each attempt at the latest fix. */
export function prompts(stack) {
  return stack.model.requests
    .at(-1)
    .messages.filter(opens)
    .map(({ text }) => text);
}

export function expectUntouched(stack, git) {
  expect(git("status", "--porcelain", "--ignored")).toBe("");
  expect(git("worktree", "list").split("\n")).toHaveLength(1);
  const folder = join(stack.home, "data/worktrees");
  return expect.poll(() => (existsSync(folder) ? readdirSync(folder) : [])).toEqual([]);
}
