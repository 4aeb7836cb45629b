import { createInterface } from "node:readline";
import { type Outlast, OutlastError, type RunView } from "../client/index.js";
import { needsOwnAnswer } from "../core/approval.js";
import { UNCONFINED } from "../core/sandbox.js";
import { approvalBlock, approvalHint, approvalKey } from "./render/approval.js";
import type { Screen } from "./render/screen.js";
import { paintFor } from "./render/style.js";

const QUESTION = "Allow? [y]es, [n]o, [a]ll while attached, or a reason to refuse: ";
const NO_TERMINAL =
  "This call needs approval and there is no terminal to ask at. Use --approve auto or --allow, or --detach and `outlast approve`.";
const NO_PERSON =
  "This call needs a person's approval and there is no terminal to ask at. Use --detach and `outlast approve`, or name the folder or host with --root or --allow-host.";

/** Advises only what would let this call through. */
function whyUnanswered(pending: { tool: string; preview: string }): string {
  if (pending.preview.startsWith(UNCONFINED))
    return `${NO_TERMINAL} With no sandbox, the first two need --sandbox process.`;
  return needsOwnAnswer(pending) ? NO_PERSON : NO_TERMINAL;
}

/** What to do about an approval when there is no terminal. */
export type Unattended = "refuse" | "leave";

/** Answers a followed run's approvals one at a time. A question that is answered elsewhere goes away. */
export class Approver {
  private asking: { key: string; withdraw(): void } | undefined;
  private approveAll = false;

  constructor(
    private readonly outlast: Outlast,
    private readonly screen: Screen,
    private readonly unattended: Unattended,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Before an update is shown: takes back a question that no longer stands. */
  withdrawUnless(run?: RunView): void {
    if (run?.status === "waiting" && run.pending_approvals.some((pending) => approvalKey(pending) === this.asking?.key))
      return;
    this.asking?.withdraw();
    this.asking = undefined;
  }

  get isPrompting(): boolean {
    return this.asking !== undefined && canPrompt();
  }

  consider({ id, status, pending_approvals: [pending] }: RunView): void {
    if (status !== "waiting" || !pending || this.asking) return;
    this.asking = { key: approvalKey(pending), withdraw: () => {} };
    const answer = (approved: boolean, note?: string): void => {
      this.outlast.runs[approved ? "approve" : "deny"](id, { call: pending.call, note }).catch((error: unknown) =>
        error instanceof OutlastError ? this.screen.print(error.message) : this.onFailure(error),
      );
    };

    if (this.approveAll && !needsOwnAnswer(pending)) answer(true);
    else if (!canPrompt() && this.unattended === "refuse") answer(false, whyUnanswered(pending));
    else {
      this.screen.print(approvalBlock(pending, paintFor(process.stderr)));
      if (canPrompt()) this.asking.withdraw = this.prompt(answer, approvalHint(id, pending));
      else this.screen.print(approvalHint(id, pending));
    }
  }

  private prompt(answer: (approved: boolean, note?: string) => void, hint: string): () => void {
    const reader = createInterface({ input: process.stdin, output: process.stderr, prompt: QUESTION });
    let state: "draining" | "asking" | "answered" | "closed" = "draining";
    let withdrawn = false;
    reader.on("SIGINT", () => process.emit("SIGINT"));
    reader.on("close", () => {
      if (state === "answered") return;
      state = "closed";
      // Ctrl-D is no answer, and neither is a terminal that has gone.
      process.stderr.write(withdrawn ? "\n" : `\n${hint}\n`);
    });
    reader.on("line", (line) => {
      if (state !== "asking") return;
      const [, word = "", rest = ""] = /^(\w*)[\s,:.]*(.*)$/s.exec(line.trim()) ?? [];
      if (!line.trim()) return reader.prompt();
      state = "answered";
      reader.close();
      // Only the bare word approves: "a bad idea" and "yes, but not that file" are reasons.
      this.approveAll = /^(a|all)$/i.test(word) && !rest;
      if (this.approveAll || (/^(y|yes)$/i.test(word) && !rest)) return answer(true);
      return answer(false, /^(n|no)$/i.test(word) && !rest ? undefined : line.trim());
    });
    // What was typed before the preview appeared cannot be an answer to it. One poll for input reads it all.
    setImmediate(setImmediate, () => {
      if (state !== "draining") return;
      state = "asking";
      reader.write("", { ctrl: true, name: "u" });
      reader.prompt();
    });
    return () => {
      withdrawn = true;
      reader.close();
    };
  }
}

/** The prompt is on stderr, so stdout may be a pipe. */
function canPrompt(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}
