import { ACCEPT_TEST_CHANGES, needsOwnAnswer, printable, savableCommand, UNCONFINED } from "#engine";
import { type Outlast, OutlastError, type PendingApproval, type RunView } from "../lib/client/index.js";
import { canPrompt, promptForLine } from "./prompt.js";
import { approvalKey, type Pending, pendingBlock, pendingHint, pendingOf } from "./render/approval.js";
import type { Screen } from "./render/screen.js";
import { paintFor } from "./render/text.js";

const QUESTION = "Allow? [y]es, [n]o, [a]ll while attached, or a reason to refuse: ";
const COMMAND_QUESTION = "Allow? [y]es, [n]o, [a]ll while attached, always in [p]roject, or a reason: ";
const NO_TERMINAL =
  "This call needs approval and there is no terminal to ask at. Use --approve auto or --allow, or --detach and `outlast approve`.";
const NO_PERSON =
  "This call needs a person's approval and there is no terminal to ask at. Use --detach and `outlast approve`, or name the folder or host with --root or --allow-host.";
const NO_REVIEWER = "Only a person can accept changed tests, and there is no terminal to ask at.";

/** Suggests only the flags that would allow this call. */
function whyUnanswered(pending: { tool: string; preview: string }): string {
  if (pending.tool === ACCEPT_TEST_CHANGES) return NO_REVIEWER;
  if (pending.preview.startsWith(UNCONFINED))
    return `${NO_TERMINAL} With no sandbox, the first two need --sandbox process.`;
  return needsOwnAnswer(pending) ? NO_PERSON : NO_TERMINAL;
}

/** The prompt may be far beneath what it asks about, so it names the run below that asks. */
function askerOf({ call }: Pending): string {
  return call.includes("/") ? `${call.split("/")[0]} · ` : "";
}

/** What to do when there is no terminal. `refuse` refuses an approval, and stops following at a question. `keep`
 * stops following at either, and `leave` follows on. */
export type Unattended = "refuse" | "keep" | "leave";

/** Prompts for a run's approvals and questions, one at a time. One that is answered elsewhere is withdrawn. */
export class Approver {
  private asking: { key: string; withdraw: Withdraw } | undefined;
  private approveAll = false;
  private readonly left = new Set<string>();
  private latest: RunView | undefined;

  constructor(
    private readonly outlast: Outlast,
    private readonly screen: Screen,
    private readonly unattended: Unattended,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Before an update is shown: withdraws a prompt that is no longer pending. */
  withdrawUnless(run?: RunView): void {
    const standing = run ? this.askable(run) : [];
    if (standing.some((pending) => approvalKey(pending) === this.asking?.key)) return;
    this.asking?.withdraw?.();
    this.asking = undefined;
  }

  /** Whether a prompt is open that anything printed would spoil. */
  get isPrompting(): boolean {
    return this.asking !== undefined && canPrompt() && !this.screen.drawPrompt;
  }

  /** Whether the run waits for an answer that cannot be given here, and is not to be waited for. */
  mustLeave({ status, pending_questions }: RunView): boolean {
    if (status !== "waiting" || canPrompt()) return false;
    return this.unattended === "keep" || (this.unattended === "refuse" && pending_questions.length > 0);
  }

  consider(run: RunView): void {
    const { id } = run;
    this.latest = run;
    const pending = this.askable(run).find((each) => !this.left.has(approvalKey(each)));
    if (!pending || this.asking) return;
    const answer = (line: string): void => this.send(this.outlast.runs.answer(id, line, { call: pending.call }));
    const withdraw = "tool" in pending ? this.askApproval(id, pending) : this.ask(id, pending, "Answer: ", answer);
    this.asking = { key: approvalKey(pending), withdraw };
  }

  /** While the rest of a run works on, it is asked about only on a screen that can show both. */
  private askable(run: RunView): Pending[] {
    return run.status === "waiting" || (run.status === "running" && this.screen.drawPrompt) ? pendingOf(run) : [];
  }

  private askApproval(id: string, pending: PendingApproval): Withdraw {
    const { runs } = this.outlast;
    const { call, digest } = pending;
    if (this.approveAll && !needsOwnAnswer(pending)) this.send(runs.approve(id, { call, digest }));
    else if (!canPrompt() && this.unattended === "refuse")
      this.send(runs.deny(id, { call, digest, note: whyUnanswered(pending), unattended: true }));
    else
      return this.ask(id, pending, savableCommand(pending) ? COMMAND_QUESTION : QUESTION, (line) => {
        // Only the bare word approves: "a bad idea" and "yes, but not that file" are reasons.
        const word = /^(\w+)[\s,:.]*$/.exec(line)?.[1] ?? "";
        this.approveAll = /^(a|all)$/i.test(word);
        if (this.approveAll || /^(y|yes)$/i.test(word)) this.send(runs.approve(id, { call, digest }));
        else if (/^(p|project)$/i.test(word)) this.send(this.alwaysAllow(id, pending));
        else this.send(runs.deny(id, { call, digest, note: /^(n|no)$/i.test(word) ? undefined : line }));
      });
    return undefined;
  }

  /** If the command cannot be saved, it is asked about again. */
  private async alwaysAllow(id: string, pending: PendingApproval): Promise<RunView | undefined> {
    const { runs } = this.outlast;
    try {
      const { project, command } = await runs.alwaysAllow(pending);
      this.screen.print(printable(`Always allowed in ${project}: ${command}`));
    } catch (error) {
      if (!(error instanceof OutlastError)) throw error;
      this.screen.print(printable(error.message));
      this.withdrawUnless();
      if (this.latest) this.consider(this.latest);
      return undefined;
    }
    return runs.approve(id, { call: pending.call, digest: pending.digest });
  }

  private ask(id: string, pending: Pending, prompt: string, onLine: (line: string) => void): Withdraw {
    if (this.screen.pendingBlock && !canPrompt()) return undefined;
    const hint = pendingHint(id, pending);
    this.screen.print(this.screen.pendingBlock?.(pending) ?? pendingBlock(pending, paintFor(process.stderr)));
    const draw = this.screen.drawPrompt;
    if (draw) {
      const onEnd = (): void => this.leaveForLater(pending, hint);
      return promptForLine(askerOf(pending) + prompt, hint, onLine, { draw, onEnd });
    }
    if (canPrompt()) return promptForLine(prompt, hint, onLine);
    this.screen.print(hint);
    return undefined;
  }

  /** So that a question which the user cannot answer does not keep the others from being asked. */
  private leaveForLater(pending: Pending, hint: string): void {
    this.screen.print(hint);
    this.left.add(approvalKey(pending));
    this.asking = undefined;
    if (this.latest) this.consider(this.latest);
  }

  private send(answering: Promise<unknown>): void {
    answering.catch((error: unknown) =>
      error instanceof OutlastError ? this.screen.print(error.message) : this.onFailure(error),
    );
  }
}

/** Closes the prompt, if one was opened. */
type Withdraw = (() => void) | undefined;
