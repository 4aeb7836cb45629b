import {
  type ApprovalRequest,
  clip,
  EFFECTS,
  type Fields,
  MADE_UP,
  needsOwnAnswer,
  oneLine,
  ToolError,
  UNCONFINED,
} from "#engine";
import { REFUSED_WHILE_PLANNING } from "../../lib/kinds/turn/planning.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Attempt } from "../runtime/attempt.js";
import { runSandboxProblem } from "../sandbox/probe.js";
import { rulingOn, runHooks } from "../tools/extensions/hooks.js";
import type { Tool, ToolContext } from "../tools/tool.js";

const MAX_PREVIEW_CHARACTERS = 2000;

/** Lets a call through, with the user's note if they left one, or asks for it, or throws the refusal. */
export async function approvalOf(
  attempt: Attempt,
  tool: Tool,
  args: Fields,
  context: ToolContext,
): Promise<{ note?: string } | "waiting"> {
  const { store, run, redact } = attempt;
  const { call } = context;
  if (EFFECTS[tool.effect].approval !== "none" && attempt.lineage.some(({ spec }) => spec.planning))
    throw new ToolError(REFUSED_WHILE_PLANNING);
  const ruling = await rulingOn(context, tool, args);
  const madeUp = await addressWarning(tool, args, context);
  if (ruling === "allow" && !madeUp) return {};
  if (ruling === "refuse") throw new ToolError(`Refused: this run has --approve off, so ${tool.name} is not allowed.`);
  if (madeUp && (run.spec.unattended || run.spec.approve === "off" || run.spec.approve === "none"))
    throw new ToolError(`Refused: ${madeUp.why}`);
  if (run.spec.unattended) {
    await noteRefusal(attempt, { call, tool, args, preview: "" });
    throw new ToolError(`Refused: ${tool.name} needs an approval, and a beat never waits for one.`);
  }

  // Rebuilt each time: if the file changed while approval was pending, the new diff needs a new approval.
  const warning =
    tool.effect === "command" && run.spec.sandbox === "auto" && (await runSandboxProblem(context)) ? UNCONFINED : "";
  const whole =
    redact(madeUp?.warning ?? "") +
    warning +
    redact((await tool.preview?.(args, context)) ?? JSON.stringify(args, null, 2));
  const digest = hashOf(whole).slice(0, 16);
  const decided = () => store.journal.find(run.id, "approval_decided", call, digest);

  const decision = await decided();
  if (decision?.approved) return { note: decision.note };
  if (decision) {
    if (decision.unattended) await noteRefusal(attempt, { call, tool, args, preview: whole });
    const reason = decision.note ?? "the user did not approve this call.";
    throw new ToolError(`Refused: ${reason}${madeUp ? `\n${madeUp.why}` : ""}`);
  }

  const request = await requestFor(attempt, { call, tool: tool.name, args, preview: whole, digest });
  // Any change of status since the attempt began means that this question may have been answered meanwhile.
  const { added } = await store.journal.decide(run.id, (now) =>
    // Fetches run side by side, and one must not replace the question of another.
    (now.status === "waiting" && now.approval && now.approval.call !== call) ||
    now.approval?.digest === digest ||
    now.stopping ||
    now.status_changes !== run.status_changes
      ? []
      : [{ type: "approval_requested", ...request }],
  );
  if (added.length > 0) await runHooks(context, "approval", () => [{ call, tool: tool.name, args, preview: whole }]);
  return "waiting";
}

/** The request as it is journaled: its preview is short enough for the run's state, and a blob has the whole. */
export async function requestFor({ store, run }: Attempt, whole: ApprovalRequest): Promise<ApprovalRequest> {
  const preview = clip(whole.preview, MAX_PREVIEW_CHARACTERS);
  const blob = preview === whole.preview ? undefined : await store.blobs.put(run.id, whole.preview);
  const earlier = await store.journal.all(run.id, "approval_requested");
  const changed = earlier.some(({ call, digest }) => call === whole.call && digest !== whole.digest) || undefined;
  return { ...whole, preview, blob, changed };
}

/** Records a call that nobody was there to approve. A read does not count: the task may well be done without it. */
async function noteRefusal(
  { store, run, redact }: Attempt,
  { call, tool, args, preview }: { call: string; tool: Tool; args: Fields; preview: string },
): Promise<void> {
  if (EFFECTS[tool.effect].approval === "none") return;
  const subject = [args.command, args.path, ...Object.values(args)].find((value) => typeof value === "string");
  await store.journal.append(run.id, {
    type: "refused",
    key: call,
    tool: tool.name,
    subject: oneLine(redact(subject ?? ""), 80),
    needs_person: needsOwnAnswer({ tool: tool.name, preview }),
  });
}

async function addressWarning(
  tool: Tool,
  args: Fields,
  context: ToolContext,
): Promise<{ warning: string; why: string } | undefined> {
  if (!tool.addresses) return undefined;
  const { madeUpAddresses, whyMadeUp } = await import("../tools/web/provenance.js");
  const [first] = await madeUpAddresses(context, tool.addresses(args, context));
  return first && { warning: `${MADE_UP} ${first.host}.\n`, why: whyMadeUp(first) };
}
