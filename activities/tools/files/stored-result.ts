import { callInHandle, handleOf, type Redactor, redactor, ToolError } from "#engine";
import { withProjectCredentials } from "../../../lib/system/project-credentials.js";
import type { ToolContext } from "../tool.js";

/** The whole result that `path` names, or undefined if it is no handle. Only the run's own history is searched. */
export async function storedResult({ store, run, scratch }: ToolContext, path: string): Promise<string | undefined> {
  const call = callInHandle(path);
  if (!call) return undefined;
  const turns = scratch ? [] : await store.runs.leadingTo({ run: run.id, seq: Infinity });
  for (const turn of turns.filter((each) => handleOf(each.run, call) === path).reverse()) {
    const result = await store.journal.find(turn.run, "result", call);
    // A fork does not have what its origin went on to do.
    if (result && result.seq <= turn.seq)
      return result.blob ? (await store.blobs.get(result.blob)).toString() : result.text;
  }
  throw new ToolError(`This conversation has no ${path}. Copy the handle exactly, or make the call again.`);
}

/** For a tool that shows a part of a line: a part of a credential would no longer be recognised. */
export function redactorFor({ settings, run }: ToolContext): Redactor {
  return redactor(withProjectCredentials(settings, run.spec.roots), run.spec.pass_env);
}
