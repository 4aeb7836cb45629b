import { type CallPart, callId, EFFECTS, type Fields, rule, ToolError } from "#engine";
import type { Attempt } from "../runtime/attempt.js";
import { TOOLS } from "../tools/index.js";
import { callTool } from "../tools/on-demand.js";
import type { Tool, ToolContext } from "../tools/tool.js";

/** Other agents' tools for editing, which a model may call here out of habit. */
const OTHER_EDITS = /^(edit|multi_?edit|write(_file)?|apply_patch|str_replace\w*)$/i;

/**
 * A model writes a reply's calls as if each will succeed, so a commit or a test after a failed edit would act on half
 * of a change. The results of the reply's `calls` are read from the journal, so a crash changes nothing.
 */
export async function refuseAfterFailedEdit(
  { store, run }: Attempt,
  calls: readonly CallPart[],
  { tool, args, context }: { tool: Tool; args: Fields; context: ToolContext },
): Promise<void> {
  if (EFFECTS[tool.effect].approval !== "mode" || rule(run.spec, tool.effect, tool.command?.(args)) === "refuse")
    return;
  const [step = 0, place = 0] = context.call.split(".").map(Number);
  for (const [index, call] of calls.slice(0, place - 1).entries()) {
    // A wrapper stays only if the call in it could not be read.
    const name = call.name === callTool.name ? String(call.args.name) : call.name;
    if (!isEdit(name) || !(await store.journal.find(run.id, "result", callId(step, index)))?.error) continue;
    // An edit that has a fault of its own reports that, so that one more reply can correct them all.
    if (tool.effect === "edit") await tool.preview?.(args, context);
    throw new ToolError(
      `Not run, because call ${index + 1} of this reply (${name}) failed. Correct that edit, then make this call again.`,
    );
  }
}

function isEdit(name: string): boolean {
  return OTHER_EDITS.test(name) || TOOLS.some((tool) => tool.name === name && tool.effect === "edit");
}
