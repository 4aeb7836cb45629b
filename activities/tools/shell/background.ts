import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { plainOutput, type Run, ToolError } from "#engine";
import { hashOf } from "../../../lib/store/blobs.js";
import { BACKGROUND } from "../../../lib/system/checkpoints/command-end.js";
import { fileNameOf, readText } from "../../../lib/system/home.js";
import { commandsFolder } from "../../../lib/system/leftovers.js";
import { Command } from "../../sandbox/commands.js";
import { launch, shell } from "../../sandbox/execute.js";
import { defineTool, type ToolContext, type ToolResult, toolGroup } from "../tool.js";
import { commandInput, commandResult, folderFor, previewCommand } from "./run-shell.js";

const MAX_RUNNING = 16;
const DEFAULT_TAIL = 200;
const MIN_WAIT_MS = 1000;
const MAX_WAIT_MS = 600_000;
const POLL_MS = 200;

const offered = ({ spec }: Run): boolean => !spec.read_only && !spec.no_edits;

const runShellBg = defineTool({
  name: "run_shell_bg",
  description:
    "Start a bash command in the background and get its id. It ends with this turn. Later commands can reach its ports.",
  effect: "command",
  input: commandInput,
  command: ({ command }) => command,
  cwd: ({ cwd }) => cwd,
  preview: previewCommand,
  async run({ command, cwd }, context) {
    const running = Command.all(context.home, context.run.id).filter((other) => !other.outcome());
    if (!context.earlier && running.length >= MAX_RUNNING)
      throw new ToolError(`Too many commands are running. Stop one of ${running.map(idOf).join(", ")}.`);
    const started = await launch(context, { argv: shell(command), cwd: folderFor(cwd, context) });
    writeFileSync(started.path(BACKGROUND), "");
    const id = idOf(started);
    return { text: `Started ${id}.`, details: { summary: id, run_id: id } };
  },
});

const shellOutput = defineTool({
  name: "shell_output",
  description:
    "The status and last lines of a background command. If nothing is new since you last looked, it waits for output or the end.",
  effect: "watch",
  offered,
  input: z.object({ run_id: z.string(), tail: z.int().min(1).default(DEFAULT_TAIL) }),
  async run({ run_id, tail }, context) {
    const command = commandFor(run_id, context);
    const quietMs = await waitForOutput(command, context);
    return report(context, command, tail, quietMs);
  },
});

const shellStop = defineTool({
  name: "shell_stop",
  description: "End a background command and all that it started.",
  effect: "note",
  offered,
  input: z.object({ run_id: z.string() }),
  async run({ run_id }, context) {
    const command = commandFor(run_id, context);
    await command.stop();
    return { ...(await report(context, command, DEFAULT_TAIL)), error: false };
  },
});

export const BACKGROUND_TOOLS = toolGroup({ needsLargeWindow: true }, [runShellBg, shellOutput, shellStop]);

function idOf({ key }: Command): string {
  return `cmd_${key.slice(0, 8)}`;
}

function commandFor(id: string, { home, run }: ToolContext): Command {
  const command = Command.all(home, run.id).find((candidate) => idOf(candidate) === id.trim());
  if (!command) throw new ToolError(`There is no command ${id}. Background commands end when their turn does.`);
  return command;
}

/**
 * Waits for output that the model has not seen, for as long as the command has already been quiet, so that polling
 * backs off. If none comes, returns how long it has been quiet.
 */
async function waitForOutput(command: Command, { home, run, signal }: ToolContext): Promise<number | undefined> {
  const seen = join(commandsFolder(home, run.id), fileNameOf(command.key), "seen");
  const since = statSync(seen, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
  const deadline = Date.now() + Math.min(Math.max(Date.now() - since, MIN_WAIT_MS), MAX_WAIT_MS);
  while (!command.outcome() && !signal.aborted) {
    const digest = hashOf(command.output());
    if (digest !== readText(seen)) {
      writeFileSync(seen, digest);
      break;
    }
    if (Date.now() >= deadline) return Date.now() - since;
    await sleep(POLL_MS);
  }
  return undefined;
}

async function report(context: ToolContext, command: Command, tail: number, quietMs?: number): Promise<ToolResult> {
  // The outcome is read first, so that the output of a finished command is complete.
  const outcome = command.outcome();
  const output = plainOutput(command.output()).trimEnd().split("\n").slice(-tail).join("\n");
  const statusResult = (summary: string, verdict: string): ToolResult => ({
    text: `${verdict}\n${output}`.trimEnd(),
    details: { summary },
  });
  const quiet = quietMs === undefined ? "" : `, with no new output for ${Math.round(quietMs / 1000)} s`;
  if (!outcome) return statusResult("running", `Still running${quiet}.`);
  if (outcome.how === "stopped") return statusResult("stopped", "Stopped.");
  const result = await commandResult(context, { ...outcome, output });
  return result.error ? result : { ...result, text: `Exit status 0.\n${result.text}`.trimEnd() };
}
