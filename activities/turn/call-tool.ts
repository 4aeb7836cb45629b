import type { CallPart, CallRef, ChildRef, Fields, Halt, NextStep } from "#engine";
import {
  AFTER_GIVING_UP,
  callsOf,
  codeOf,
  EFFECTS,
  handleOf,
  limitReached,
  messageOf,
  OUTCOME_UNKNOWN,
  redactDeep,
  replyBudgets,
  resultBudget,
  ToolError,
} from "#engine";
import { isDiskFull } from "../../lib/store/disk.js";
import { type Attempt, halt } from "../runtime/attempt.js";
import { takeBaseline, takeCheckpoint } from "../runtime/checkpoint.js";
import { spawn } from "../runtime/children.js";
import { kindOfFailure, reports } from "../runtime/reports.js";
import { Roots, requireRoots } from "../tools/files/roots.js";
import { toolsFor } from "../tools/index.js";
import { noSuchTool, withUsage } from "../tools/on-demand.js";
import { type Tool, type ToolContext, type ToolResult, WAITING } from "../tools/tool.js";
import { invokeTool, resultText, type ToolOutcome } from "../tools/wrapper.js";
import { approvalOf } from "./approval.js";
import { refuseAfterFailedEdit } from "./failed-edit.js";
import { hooksOf } from "./hooks.js";

/** Adds to `invokeTool` what only a stored run has: limits, approvals, claims, checkpoints and the journal. */
export async function callTool(attempt: Attempt, { call }: CallRef): Promise<NextStep> {
  const { store, transcripts, run } = attempt;
  const { openCalls, seen, last } = await transcripts.of(run.id);
  const part = openCalls.get(call);
  if (!part || run.submission) return { next: "continue" };

  const earlier = (await store.journal.find(run.id, "call_started", call))?.intent;
  const limit = earlier || run.gave_up ? undefined : callLimitReached(attempt, part.name);
  if (limit) return halt(store, run, limit);

  const made: ChildRef[] = [];
  const calls = callsOf(last?.parts ?? []);
  const called = calls.map(({ name }) => name);
  const context = { ...contextFor(attempt, call, earlier, made), ...replyBudgets(called, run.briefed?.window), seen };
  const hooks = hooksOf(attempt);
  let found: Tool | undefined;
  let ran: Tool | undefined;
  const outcome = await invokeTool(part, context, {
    async find() {
      found = await findTool(attempt, part);
      return found;
    },
    async approve(tool, args) {
      await refuseAfterFailedEdit(attempt, calls, { tool, args, context });
      await hooks.beforeTool?.({ attempt, context, tool });
      return approvalOf(attempt, tool, args, context);
    },
    execute(run, tool, args) {
      ran = tool;
      return runOnce(run, tool, args, context);
    },
    onError: errorResult,
    async onResult() {
      // An attempt that was superseded or shut down may have been cut short. The next one records the result.
      if (attempt.signal.aborted && !attempt.stop.aborted) throw attempt.signal.reason;
      await takeCheckpoint(context);
    },
  });
  const start = made.length > 0 ? made : undefined;
  if (outcome === WAITING) return { next: "wait", start };
  const actual = await withUsage(outcome, part.args, found, run.spec);
  const result = (ran && (await hooks.afterEffect?.({ attempt, context, tool: ran }, actual))) ?? actual;
  await record(attempt, part.name, context, (await hooks.afterTool?.(context, result)) ?? result);
  return { next: "continue", start };
}

/** The halt that keeps the turn from calling this tool, if one does. */
export function callLimitReached(attempt: Attempt, tool: string): Halt | undefined {
  const own = hooksOf(attempt).callLimit?.(attempt.run, tool);
  return own && own.left <= 0 ? own.halt : limitReached(attempt.lineage, "call", Date.now());
}

async function findTool(attempt: Attempt, { name, problem }: CallPart): Promise<Tool> {
  if (attempt.run.gave_up) throw new ToolError(AFTER_GIVING_UP);
  if (problem) throw new ToolError(problem);
  const tools = await toolsFor(attempt);
  const tool = tools.find((each) => each.name === name);
  if (tool) return tool;
  throw new ToolError(noSuchTool(name, attempt.run.spec, tools));
}

/** An effect that its tool cannot recover is claimed first, so that no later attempt repeats it. */
async function runOnce(
  run: () => Promise<ToolOutcome>,
  tool: Tool,
  args: Fields,
  context: ToolContext,
): Promise<ToolOutcome> {
  const { recovers, writes } = EFFECTS[tool.effect];
  if (context.earlier && !recovers) return { text: OUTCOME_UNKNOWN, error: true };
  if (writes && !context.earlier)
    await takeBaseline(context, tool.effect === "edit" ? editedFile(args, context) : undefined);
  if (!recovers) {
    const attemptId = crypto.randomUUID();
    if ((await context.claim({ attempt: attemptId })).attempt !== attemptId) throw new ToolError(OUTCOME_UNKNOWN);
  }
  const report = { run: context.run, call: context.call, tool: tool.name, began: Date.now() };
  try {
    const result = await run().finally(() => {
      // Its checkpoint would show every file as deleted. The call is finished once the folder is back.
      if (writes && recovers) requireRoots(context.run.spec);
    });
    if (result !== WAITING) reports.emit("tool", { ...report, error: result.error ? "tool_error" : undefined });
    return result;
  } catch (error) {
    reports.emit("tool", { ...report, error: kindOfFailure(error, context.signal) });
    throw error;
  }
}

function editedFile(args: Fields, { roots }: ToolContext): string | undefined {
  return typeof args.path === "string" ? roots.writable(args.path) : undefined;
}

/** A tool's own refusal, or the system's, such as a missing file. Anything else is a bug or a full disk. */
function errorResult(error: unknown): ToolResult {
  const fromSystem = codeOf(error) !== undefined && "syscall" in (error as Error) && !isDiskFull(error);
  if (error instanceof ToolError || fromSystem) return { text: messageOf(error), error: true };
  throw error;
}

export function contextFor(attempt: Attempt, call: string, earlier: Fields | undefined, made: ChildRef[]): ToolContext {
  const { store, run, environment, signal, stop, notice, redact } = attempt;
  return {
    run,
    call,
    home: store.home,
    store,
    settings: environment.settings,
    roots: new Roots(run.spec, store.home, environment.shell.HOME),
    env: { ...attempt.commandEnv },
    budget: resultBudget(run.briefed?.window),
    signal,
    stop,
    notice,
    earlier,
    async claim<Intent extends Fields>(intent: Intent): Promise<Intent> {
      await store.journal.append(run.id, { type: "call_started", call, intent: redactDeep(intent, redact) });
      // The fence: an attempt that slept while another finished the call must not act on what it knew.
      if (await store.journal.find(run.id, "result", call)) throw new ToolError("The call is over.");
      return (await store.journal.find(run.id, "call_started", call))?.intent as Intent;
    },
    async spawn(wanted) {
      const { children, start } = await spawn(store, run.id, call, async () => wanted);
      made.push(...start);
      return children;
    },
  };
}

async function record(attempt: Attempt, tool: string, context: ToolContext, result: ToolResult): Promise<void> {
  const { store, run, redact } = attempt;
  const { error = false, events = [], budget = context.budget } = result;
  const handle = (run.spec.tools?.includes("view_file") ?? true) ? handleOf(run.id, context.call) : undefined;
  const { whole, text } = resultText(result, { redact, budget, handle, prefix: error ? "ERROR: " : "" });
  const blob = text !== whole.toWellFormed() ? await store.blobs.put(run.id, whole) : undefined;
  const details = result.details && redactDeep(result.details, redact);

  const event = { type: "result", call: context.call, tool, text, error, details, blob } as const;
  await store.journal.inTree({ run: run.id, expected: [event, ...events] }, async (writer) => {
    const written = await writer.append(await writer.runs.get(run.id), event);
    if (written.added.length > 0) await writer.append(written.run, ...events);
  });
}
