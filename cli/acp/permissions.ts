import type { AgentContext, PermissionOption, RequestPermissionRequest, ToolCall } from "@agentclientprotocol/sdk";
import { messageOf } from "#engine";
import { type Outlast, OutlastError, type PendingApproval, type RunView } from "../../lib/client/index.js";
import { approvalKey } from "../render/approval.js";

const OPTIONS: PermissionOption[] = [
  { optionId: "allow_once", kind: "allow_once", name: "Allow" },
  { optionId: "allow_always", kind: "allow_always", name: "Allow all in this thread" },
  { optionId: "reject_once", kind: "reject_once", name: "Refuse" },
];

interface Listener {
  describe(run: RunView, pending: PendingApproval): ToolCall;
  allowAll(): Promise<void>;
  cancel(): Promise<void>;
  fail(error: unknown): void;
}

/** Sends a run's pending approvals to the editor, and withdraws those that were answered elsewhere. */
export class Permissions {
  private readonly asked = new Map<string, AbortController>();

  constructor(
    private readonly outlast: Outlast,
    private readonly editor: { client: AgentContext; sessionId: string; gone: AbortSignal },
    private readonly listener: Listener,
  ) {}

  consider(run: RunView): void {
    const standing = new Map(run.pending_approvals.map((pending) => [approvalKey(pending), pending]));
    this.withdraw((key) => !standing.has(key));
    for (const [key, pending] of standing) {
      if (this.asked.has(key)) continue;
      const question = new AbortController();
      this.asked.set(key, question);
      this.ask(run, pending, question.signal).catch((error: unknown) => {
        // Any `OutlastError` here means that the approval is no longer pending.
        if (!(error instanceof OutlastError)) this.listener.fail(error);
      });
    }
  }

  withdraw(which: (key: string) => boolean = () => true): void {
    for (const [key, question] of this.asked) {
      if (!which(key)) continue;
      question.abort();
      this.asked.delete(key);
    }
  }

  private async ask(run: RunView, pending: PendingApproval, withdrawn: AbortSignal): Promise<void> {
    const { client, sessionId, gone } = this.editor;
    const { runs } = this.outlast;
    const question: RequestPermissionRequest = {
      sessionId,
      toolCall: this.listener.describe(run, pending),
      options: OPTIONS,
    };
    const answer = await client.request("session/request_permission", question, { cancellationSignal: withdrawn }).then(
      ({ outcome }) => ({ choice: outcome.outcome === "selected" ? outcome.optionId : undefined, note: undefined }),
      (error: unknown) => ({ choice: "reject_once", note: `The editor could not ask the user: ${messageOf(error)}` }),
    );
    // A closed editor has refused nothing: the run waits for it, or for `outlast approve`.
    if (withdrawn.aborted || gone.aborted) return;
    if (answer.choice === undefined) return this.listener.cancel();

    const approved = answer.choice === "allow_once" || answer.choice === "allow_always";
    await runs[approved ? "approve" : "deny"](run.id, {
      call: pending.call,
      digest: pending.digest,
      note: answer.note,
      unattended: answer.note !== undefined,
    });
    if (answer.choice === "allow_always") await this.listener.allowAll();
  }
}
