import type { Fields } from "#engine";
import {
  argumentsFor,
  cutResult,
  normalizeArguments,
  OUTCOME_UNKNOWN,
  READS_ONLY,
  ToolError,
  unusedArguments,
} from "#engine";
import { blamingInstallation } from "../../lib/system/reinstall.js";
import { afterTool, beforeTool } from "./extensions/hooks.js";
import { requireRoots } from "./files/roots.js";
import { runTrackingChanges } from "./files/seen.js";
import { mayUse } from "./index.js";
import { type Tool, type ToolContext, type ToolResult, WAITING } from "./tool.js";
import { withWithheldNote } from "./withheld.js";

export type ToolOutcome = ToolResult | typeof WAITING;

/** What differs between a stored run's call and an MCP client's, in the order that it is used. */
interface CallSteps {
  find(): Promise<Tool>;
  /** Lets the call through, with the user's note if they left one, or leaves it waiting, or throws the refusal. */
  approve(tool: Tool, args: Fields): Promise<{ note?: string } | typeof WAITING>;
  /** Wraps `run`, which causes the effect. */
  execute(run: () => Promise<ToolOutcome>, tool: Tool, args: Fields): Promise<ToolOutcome>;
  /** Makes a result of an error that the model should read, and throws any other. */
  onError(error: unknown): ToolResult;
  /** Keeps what the call changed, before any extension sees its result. */
  onResult(result: ToolResult): Promise<void>;
}

/** Validation, rights, extensions' hooks and the tracking of seen files: once, around every tool, whoever calls it. */
export async function invokeTool(
  call: { name: string; args: Fields },
  context: ToolContext,
  steps: CallSteps,
): Promise<ToolOutcome> {
  requireRoots(context.run.spec);
  const meant = { name: call.name, args: call.args };
  const result = await blamingInstallation(() => perform(meant, context, steps)).catch(steps.onError);
  if (result === WAITING) return result;
  await steps.onResult(result);
  const noted = await withWithheldNote(context, meant, result);
  const text = [noted.text, ...unusedArguments(call)].filter(Boolean).join("\n");
  return afterTool(context, meant, { ...noted, text });
}

/** It leaves the normalised arguments in `call`, for what follows a failure too. */
async function perform(
  call: { name: string; args: Fields },
  context: ToolContext,
  steps: CallSteps,
): Promise<ToolOutcome> {
  const named = await steps.find();
  let args: Fields;
  try {
    call.args = normalizeArguments(named, call.args);
    args = argumentsFor(named, call.args);
  } catch (error) {
    // An earlier release took these arguments and began the call, so it is false that nothing was done.
    throw context.earlier ? new ToolError(OUTCOME_UNKNOWN) : error;
  }
  // Only calls with an effect are claimed, so a claimed call is neither prepared nor approved again.
  const tool = context.earlier ? named : { ...named, ...(await named.prepare?.(args, context)) };
  if (!mayUse(context.run.spec, tool)) throw new ToolError(READS_ONLY);
  const approval = context.earlier ? {} : await steps.approve(tool, args);
  if (approval === WAITING) return approval;
  if (!context.earlier) await beforeTool(context, tool.name, args);
  const result = await steps.execute(
    () => runTrackingChanges(tool, context, () => tool.run(args, context)),
    tool,
    args,
  );
  return approval.note && result !== WAITING
    ? { ...result, text: `${result.text}\n\nThe user approved this with a note: ${approval.note}` }
    : result;
}

/** Redacted before it is clipped, since a cut could leave part of a secret that no longer matches. */
export function resultText(
  result: ToolResult,
  {
    redact,
    budget,
    handle,
    prefix = "",
  }: { redact(text: string): string; budget: number; handle?: string; prefix?: string },
): { whole: string; text: string } {
  const whole = prefix + redact(result.text || "(no output)");
  return { whole, text: cutResult(whole, { budget, handle, listing: result.listing }) };
}
