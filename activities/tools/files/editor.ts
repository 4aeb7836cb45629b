import { isUtf8 } from "node:buffer";
import { type ClientReply, type EditorMethods, ToolError } from "#engine";
import { askClient, type ClientRequest } from "../../runtime/ask-client.js";
import { usualRuling } from "../shell/always-allowed.js";
import type { ToolContext } from "../tool.js";
import { plainText } from "./splice.js";
import { findTextFile, MAX_FILE_BYTES } from "./text-file.js";

export const EDITOR_FILE_TIMEOUT_MS = 15_000;

export function askEditor<Method extends keyof EditorMethods>(
  context: ToolContext,
  method: Method,
  params: Parameters<EditorMethods[Method]>[0],
  options: Pick<ClientRequest, "key" | "timeoutMs"> = { timeoutMs: EDITOR_FILE_TIMEOUT_MS },
): Promise<ClientReply<ReturnType<EditorMethods[Method]>>> {
  return askClient(context, { method, params, ...options });
}

/** As `findTextFile`, but with unsaved changes from the run's editor, if one is connected. */
export async function findOpenFile(context: ToolContext, real: string, shown: string): Promise<Buffer | undefined> {
  const saved = findTextFile(real, shown);
  if (saved && !isUtf8(saved)) return saved;
  const reply = await askEditor(context, "read_file", { path: real });
  // Some editors give an empty buffer for a file that does not exist.
  if (reply.how !== "answered" || (!saved && !reply.value)) return saved;
  // An editor's text has lost the file's line endings, which an edit that goes to the disk must keep.
  if (saved && plainText(saved.toString()) === plainText(reply.value)) return saved;
  const bytes = Buffer.from(reply.value);
  if (bytes.length > MAX_FILE_BYTES) throw new ToolError(`${shown} is over 2 MB in the editor.`);
  return bytes;
}

/** An editor's terminal is not confined, so it gets only commands that would run unconfined anyway or that a person approves. */
export async function isForTerminal(
  context: ToolContext,
  { command, cwd }: { command: string; cwd?: string },
): Promise<boolean> {
  const { spec } = context.run;
  if (!spec.host?.methods.includes("run_command")) return false;
  return (
    spec.sandbox === "process" ||
    (spec.sandbox === "auto" && (await usualRuling(context, "command", command, cwd)) === "ask")
  );
}
