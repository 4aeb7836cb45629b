import { unverified } from "../pattern/text.js";
import type { FindingData } from "../scan/model.js";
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
  unproved: "",
  message: "",
};

const RED_FIX_ADVICE =
  "It passes without your change. With your fix, your test and every other must pass. Never weaken the check.";

/** What opens an attempt. `messages` are those from the user that no attempt has read. */
export function promptFor(setup: TaskSetup, progress: TaskProgress, evidence: string, messages: string[]): string {
  const hints = messages.map((text) => `A message from the user: ${text}`);
  const parts =
    progress.attempts === 0 ? [...opening(setup), ...hints] : [...sentBack(setup, progress, evidence), ...hints];
  return [...parts, REPORT].filter(Boolean).join("\n\n");
}

function openingOfFix({ path, line, code, severity, message }: FindingData, gate = ""): string[] {
  return [
    "Fix the problem that this finding describes, and write a test that shows it. Its path is from the top of the repository, and its line may have moved.",
    unverified("a reviewer", `${path}:${line} (${severity})\n${code}\n${message}`),
    "You work in a git worktree of your own. Make the smallest change that fixes the cause, and nothing else. Outlast commits it when you finish, so leave that to it. If the problem is not real, or no test can show it, call give_up and say why.",
    `Outlast then runs this command itself: ${gate}\nIt must fail with your tests alone on the old code, and pass with your fix. It must also pass with its present tests and configuration.`,
    "Put the test, its data and its helpers with the project's other tests, where that command runs them. It must fail on the old code because of what that code does. So call only what exists already: do not import a name or a package that your fix adds, and do not read the source's text. It must fail by itself, and never hang.",
  ];
}

function opening({ text = "", background = "", gate, finding }: TaskSetup): string[] {
  if (finding) return openingOfFix(finding, gate?.command);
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
  const advice = setup.finding && problem.code === "red" ? RED_FIX_ADVICE : ADVICE[problem.code];
  return [
    `Your change has not landed. ${said[problem.code as keyof typeof said] ?? problem.summary} ${advice}`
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
