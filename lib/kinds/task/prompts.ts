import { unverified } from "../pattern/text.js";
import type { ProblemCode, TaskProgress, TaskSetup } from "./model.js";

const REPORT = "End with two or three sentences on the whole change, which go into its commit message.";

const ADVICE: Record<ProblemCode, string> = {
  unchanged: "Files that git ignores do not count. Do the task, or call give_up if it cannot or need not be done.",
  markers: "Remove them, keeping what both sides meant.",
  unresolved:
    "Such a conflict has no markers. A binary file is as it is on the branch, and a file that one side deleted is as the other changed it. Make each right, or say why it already is.",
  conflict: "The worktree now has that work, with yours on top. Resolve each conflict, keeping what both sides meant.",
  setup: "Fix the cause.",
  red: "It ran on your change together with all that has landed, as the worktree now has it. Fix the cause, and never weaken the check.",
  weakened: "",
  message: "",
};

/** What opens an attempt. `messages` are those from the user that no attempt has read. */
export function promptFor(setup: TaskSetup, progress: TaskProgress, evidence: string, messages: string[]): string {
  const hints = messages.map((text) => `A message from the user: ${text}`);
  const parts =
    progress.attempts === 0 ? [...opening(setup), ...hints] : [...sentBack(setup, progress, evidence), ...hints];
  return [...parts, REPORT].filter(Boolean).join("\n\n");
}

function opening({ text = "", background = "", gate }: TaskSetup): string[] {
  return [
    text,
    background,
    "You work in a git worktree of your own, while others do other tasks. Do only this one. Outlast commits and merges your changes when you finish, so leave that to it.",
    `They land only if this command exits with status 0: ${gate?.command}\nYou may add tests. It must also pass with its present tests and configuration.`,
  ];
}

function sentBack(setup: TaskSetup, progress: TaskProgress, evidence: string): string[] {
  const { problem, attempts, max_attempts = setup.max_attempts, left_out } = progress;
  if (problem?.code === "message") return ["Your change has not landed yet."];
  const count = `This is attempt ${attempts + 1} of ${Math.max(attempts + 1, max_attempts)}.`;
  if (!problem) return [`The user asks you to try the task again. ${count}`];
  const said = {
    red: "The gate is red.",
    setup: "The set-up fails with it.",
    weakened: "",
    unchanged: "It changes nothing on the branch.",
  };
  return [
    `Your change has not landed. ${said[problem.code as keyof typeof said] ?? problem.summary} ${ADVICE[problem.code]}`
      .replace(/ +/g, " ")
      .trim(),
    problem.code === "weakened"
      ? evidence
      : evidence && unverified(problem.code === "conflict" ? "git" : "the last check", evidence),
    problem.code === "red" && left_out
      ? `These were not committed, so they were removed before the gate ran: ${left_out}`
      : "",
    count,
  ];
}
