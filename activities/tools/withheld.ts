import { credentialsIn, type Fields, redactor, ToolError, withheldNote } from "#engine";
import { withProjectCredentials } from "../../lib/system/project-credentials.js";
import type { ToolContext, ToolResult } from "./tool.js";

/** Tells the model and the user when a call may have gone wrong because a credential is withheld or masked. */
export async function withWithheldNote(
  { run, settings, notice }: ToolContext,
  { args }: { args: Fields },
  result: ToolResult,
): Promise<ToolResult> {
  if (result.error && Array.isArray(args.edits)) {
    const quoted = JSON.stringify(args.edits.map((edit) => edit?.oldText));
    const masked = withProjectCredentials(settings, run.spec.roots);
    const mask = credentialsIn(masked, run.spec.pass_env).find(({ name }) => quoted.includes(`[${name}]`));
    if (mask) return { ...result, text: `${result.text} ${maskAdvice(mask.name)}` };
  }
  // Only a command's result has an exit code, and a fleet's Python can be given no credential.
  if (result.details?.exit_code === undefined || run.spec.roots.length === 0) return result;
  const command = String(args.command ?? args.code ?? "");
  const note = withheldNote(settings, run.spec.pass_env, { command, failure: result.error ? result.text : "" });
  if (!note) return result;
  if (result.error) await notice(note, note);
  return { ...result, text: `${result.text}\n${note}`.trimStart() };
}

/** The model saw `[NAME]` where the file has a credential, and an edit that copies what it saw would destroy that. */
export function refuseMasks(source: string, edited: string, path: string, { run, settings }: ToolContext): void {
  const variables = withProjectCredentials(settings, run.spec.roots);
  const redact = redactor(variables, run.spec.pass_env);
  for (const { name } of credentialsIn(variables, run.spec.pass_env)) {
    const count = (text: string): number => text.split(`[${name}]`).length - 1;
    const masked = (text: string): number => count(redact(text)) - count(text);
    if (count(edited) > count(source) && masked(edited) < masked(source))
      throw new ToolError(`Nothing was changed in ${path}. ${maskAdvice(name)}`);
  }
}

function maskAdvice(name: string): string {
  return `[${name}] only stands for a credential that the file holds. Change the text around it, in an edit that leaves it out.`;
}
