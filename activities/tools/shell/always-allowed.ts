import { isAlwaysAllowed, OutlastError, type Ruling, rule } from "#engine";
import { allowedIn, folderInProject, projectOf } from "../../../lib/system/always-allowed.js";
import { runSandboxProblem } from "../../sandbox/probe.js";
import type { Tool, ToolContext } from "../tool.js";

type Context = Pick<ToolContext, "home" | "run" | "env" | "store" | "call" | "notice">;

/**
 * As `rule`, but a question that the user has answered for good is not asked again. Their file is read at each call, so
 * that a change reaches runs that have begun.
 */
export async function usualRuling(
  context: Context,
  effect: Tool["effect"],
  command?: string,
  cwd?: string,
): Promise<Ruling> {
  const { run, store, call } = context;
  const ruling = rule(run.spec, effect, command);
  if (ruling !== "ask" || command === undefined || !(await isSaved(context, command, cwd))) return ruling;
  // What was allowed in the sandbox was not allowed outside it.
  if (run.spec.sandbox === "auto" && (await runSandboxProblem(context))) return ruling;
  // A call that has been asked about gets the answer that it is given, which may be no.
  const asked = await store.journal.all(run.id, "approval_requested");
  return asked.some((request) => request.call === call) ? ruling : "allow";
}

async function isSaved({ home, run, notice }: Context, command: string, cwd: string | undefined): Promise<boolean> {
  try {
    return isAlwaysAllowed(command, allowedIn(home, projectOf(run.spec)), folderInProject(run.spec, cwd));
  } catch (error) {
    if (!(error instanceof OutlastError)) throw error;
    await notice("allowed.toml", `No saved command is allowed until this is fixed. ${error.message}`);
    return false;
  }
}
