import { z } from "zod";
import { credentialsIn, OUTCOME_UNKNOWN, plainOutput, plural, SECRET_VARIABLES, ToolError } from "#engine";
import type { CommandEnding, CommandOutcome } from "../../../lib/system/command-files.js";
import { isFolder } from "../../../lib/system/home.js";
import { Command } from "../../sandbox/commands.js";
import { execute, shell } from "../../sandbox/execute.js";
import { askEditor, isForTerminal } from "../files/editor.js";
import { defineTool, type ToolContext, type ToolResult } from "../tool.js";
import { sandboxNotes } from "./sandbox-notes.js";

const MAX_TIMEOUT_S = 24 * 60 * 60;
/** Linux allows one argument 128 KiB. */
const MAX_COMMAND_BYTES = 100_000;
const AFTER_TIMEOUT =
  "If it needs more time, give it a longer timeout, or start it with run_shell_bg if you have that.";

type Finished = CommandOutcome & { output: string };

/** Other agents' shells take milliseconds. Nobody means so many round thousands of seconds, unless they are whole hours. */
function isInSeconds(timeout: number): boolean {
  return timeout <= MAX_TIMEOUT_S && (timeout < 5000 || timeout % 1000 !== 0 || timeout % 3600 === 0);
}

function notSeconds(timeout: number): string {
  return `timeout is in seconds, up to ${MAX_TIMEOUT_S}, and ${timeout} looks like milliseconds. Give ${timeout / 1000}, or for a long wait whole hours such as 7200`;
}

export const commandInput = z.object({
  command: z
    .string()
    .min(1)
    .refine((text) => !text.includes("\0"), "A command cannot hold a NUL character")
    .refine((text) => Buffer.byteLength(text) <= MAX_COMMAND_BYTES, "Over 100 kB: put it in a file and run that"),
  cwd: z.string().optional().describe("By default, the working folder"),
});

export const runShell = defineTool({
  name: "run_shell",
  description:
    "Run a bash command and get its output and exit status. Whatever it leaves in the background ends when it does. It may be confined to writing in the open folders and $TMPDIR, with no network.",
  effect: "command",
  input: z.object({
    ...commandInput.shape,
    timeout: z
      .number()
      .positive()
      .refine(isInSeconds, { error: ({ input }) => notSeconds(Number(input)) })
      .default(120)
      .describe("In seconds"),
  }),
  command: ({ command }) => command,
  cwd: ({ cwd }) => cwd,
  async preview(args, context) {
    const place = (await isForTerminal(context, args)) ? "# in the editor's terminal, not confined\n" : "";
    return place + (await previewCommand(args, context));
  },
  async run({ command, cwd, timeout }, context) {
    const request = { argv: shell(command), cwd: folderFor(cwd, context), timeoutMs: timeout * 1000 };
    if (context.run.spec.host) return runWithEditor(context, request, await isForTerminal(context, { command, cwd }));
    return commandResult(context, withTimeoutAdvice(await execute(context, request)), timeout);
  },
});

/** The claim fixes where the command runs. If the editor is disconnected, it runs as it would without one. */
async function runWithEditor(
  context: ToolContext,
  request: { argv: string[]; cwd: string; timeoutMs: number },
  terminal: boolean,
): Promise<ToolResult> {
  const { call, home, run } = context;
  const { argv, cwd, timeoutMs } = request;
  const result = (outcome: CommandEnding, output = ""): ToolResult =>
    resultOf(withTimeoutAdvice({ ...outcome, output }), timeoutMs / 1000);
  const earlier = context.earlier ?? (await context.claim({ terminal, key: Command.reserve(home, run.id).key }));
  const secret = new Set([...SECRET_VARIABLES, ...credentialsIn(context.settings).map(({ name }) => name)]);
  const withheld = [...secret].filter((name) => !run.spec.pass_env?.includes(name));
  const reply = earlier.terminal
    ? await askEditor(context, "run_command", { call, argv, cwd, timeout_ms: timeoutMs, withheld }, { key: call })
    : ({ how: "away" } as const);
  switch (reply.how) {
    case "away": {
      const outcome = await execute({ ...context, earlier }, request);
      return commandResult(context, withTimeoutAdvice(outcome), timeoutMs / 1000);
    }
    case "answered": {
      const { output, truncated, code } = reply.value;
      const text = (truncated ? "[The start of the output was dropped.]\n" : "") + output;
      return result(code === null ? { how: "timed-out" } : { how: "exited", code }, text);
    }
    case "failed":
      throw new ToolError(`The editor's terminal failed, and the command may or may not have run: ${reply.cause}`);
    case "cancelled":
      return result({ how: "stopped" });
    case "lost":
      return result({ how: "lost" }, "The editor was closed while the command ran in its terminal.");
  }
}

function withTimeoutAdvice(outcome: Finished): Finished {
  return outcome.how === "timed-out" ? { ...outcome, notes: [...(outcome.notes ?? []), AFTER_TIMEOUT] } : outcome;
}

export async function previewCommand(
  { command, cwd }: z.output<typeof commandInput>,
  context: ToolContext,
): Promise<string> {
  return cwd ? `# in ${folderFor(cwd, context)}\n${command}` : command;
}

/** What the model is told of a command that has ended, with the sandbox's part in it. `timeout` is in seconds. */
export async function commandResult(context: ToolContext, outcome: Finished, timeout?: number): Promise<ToolResult> {
  const notes = await sandboxNotes(context, outcome, plainOutput(outcome.output));
  return resultOf({ ...outcome, notes: [...notes, ...(outcome.notes ?? [])] }, timeout);
}

export function resultOf(outcome: Finished, timeout = Infinity): ToolResult {
  const { summary, verdict } = describe(outcome, timeout);
  const dropped =
    outcome.dropped &&
    `${plural(outcome.dropped, "byte")} from the middle of the output were dropped. To keep them, send it to a file.`;
  const hosts = outcome.blocked?.join(", ");
  const unclean = outcome.unclean && `The command ran, but cleaning up after it failed: ${outcome.unclean}`;
  const exitCode = outcome.how === "exited" ? outcome.code : null;
  return {
    text: [verdict, plainOutput(outcome.output).trimEnd(), dropped, ...(outcome.notes ?? []), unclean]
      .filter(Boolean)
      .join("\n"),
    error: exitCode !== 0,
    details: { summary: hosts ? `${summary}, blocked ${hosts}` : summary, exit_code: exitCode },
  };
}

export function folderFor(cwd: string | undefined, { roots, earlier }: ToolContext): string {
  const folder = roots.readable(cwd || ".");
  // A command may remove its own folder, and must still be found again after a crash.
  if (earlier) return folder;
  if (!isFolder(folder)) throw new ToolError(`${cwd} is not a folder. Find it with ls, or leave out cwd.`);
  return folder;
}

function describe(ending: CommandEnding, timeout: number): { summary: string; verdict?: string } {
  switch (ending.how) {
    case "exited":
      return { summary: `exit ${ending.code}`, verdict: ending.code ? `Exit status ${ending.code}.` : undefined };
    case "timed-out":
      return { summary: "timed out", verdict: `Killed at its timeout of ${plural(timeout, "second")}.` };
    case "stopped":
      return { summary: "stopped", verdict: "The run was stopped, and this command was killed before it finished." };
    case "unstarted":
      return { summary: "did not start", verdict: `The command did not start: ${ending.cause}` };
    case "lost":
      return { summary: "outcome unknown", verdict: OUTCOME_UNKNOWN };
  }
}
