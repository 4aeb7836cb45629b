import { z } from "zod";
import { type Effect, hasEnded, needsOwnAnswer, ToolError } from "#engine";
import { type CallContext, MAX_WAIT_MS, type ServedTool } from "../../activities/tools/mcp/server/index.js";
import type { RunView } from "../../lib/client/index.js";
import type { Scope } from "../operations/scope.js";
import { waitForRun, waitSeconds } from "../operations/waiting.js";
import { pendingOf } from "../render/approval.js";
import {
  runId,
  runSchema,
  runTool,
  STATUSES,
  startFields,
  startOptions,
  toolWithTimeout,
  workSchema,
} from "./orchestration.js";
import { workTool } from "./work-tools.js";

const DEFAULT_LIMIT = 10;

export function runTools(scope: Scope): ServedTool[] {
  const { outlast, options, write } = scope;
  const { runs } = outlast;
  /** A tool that starts or steers an agent has the strongest effect that the agent can have. */
  const effect: Effect = write ? "command" : "note";
  const rights = write ? "It can edit files and run commands." : "It can read the files, and change nothing.";

  const waitAndGet = async (id: string, seconds: number, context: CallContext): Promise<RunView> => {
    let known: string[] | undefined;
    // A work run carries on while one of its tasks asks, so a new question ends the wait too.
    const isEnough = (run: RunView): boolean => {
      const calls = pendingOf(run).map(({ call }) => call);
      known ??= calls;
      return run.status !== "running" || calls.some((call) => !known?.includes(call));
    };
    if (seconds > 0) await waitForRun(outlast, { id, seconds }, context, isEnough);
    return runs.get(id);
  };

  const startRun = runTool({
    name: "start_run",
    description: `Give an agent a task, and get the run's id at once. The run carries on if you disconnect. ${rights} Get its answer with get_run.`,
    effect,
    input: z.strictObject({
      task: z.string().min(1),
      resume: z.string().min(1).optional().describe("The id of an ended run, to continue its conversation"),
      model: z.string().min(1).optional(),
      ...startFields,
    }),
    async run({ task, resume, model, ...start }) {
      if (model) scope.checkModel(model);
      const earlier = resume === undefined ? undefined : await scope.lastTurn(resume);
      const chosen = { ...startOptions(scope, "start_run", start), model: model ?? options.model, resume: earlier?.id };
      return runs.start(task, { ...options, ...chosen });
    },
  });

  const getRun = runTool({
    name: "get_run",
    description: "A run's status, and its answer once it has one. It can wait for the run to halt or need you.",
    effect: "watch",
    input: z.strictObject({ id: runId, wait_seconds: waitSeconds.default(0) }),
    output: workSchema,
    run: async ({ id, wait_seconds }, context) => waitAndGet((await scope.run(id)).id, wait_seconds, context),
  });

  const listRuns = toolWithTimeout({
    name: "list_runs",
    description: "The runs of this server's folders, newest first.",
    effect: "read",
    input: z.strictObject({
      status: z.enum(STATUSES).optional(),
      limit: z.int().min(1).max(100).default(DEFAULT_LIMIT),
    }),
    output: z.object({ runs: z.array(runSchema) }),
    async run({ status, limit }) {
      const found = await scope.runs({ statuses: status && [status], limit });
      return { data: { runs: await Promise.all(found.map(({ id }) => runs.get(id))) } };
    },
  });

  const sendToRun = runTool({
    name: "send_to_run",
    description: "Tell a run that is at work something. Its agent reads it at the next step.",
    effect,
    input: z.strictObject({ id: runId, text: z.string().min(1) }),
    async run({ id, text }) {
      const run = await scope.steerable(id);
      if (run.kind === "turn" && hasEnded(run))
        throw new ToolError(`Run ${run.id} has ended, so nothing was sent. Continue it with start_run's resume.`);
      return runs.send(run.id, text);
    },
  });

  const resumeRun = runTool({
    name: "resume_run",
    description:
      "Carry on with a paused run, such as one whose provider was down or out of quota, or retry failed tasks.",
    effect,
    input: z.strictObject({ id: runId }),
    async run({ id: name }) {
      const { id, kind, status } = await scope.steerable(name);
      const hasFailedTask = status === "failed" && (kind === "work" || kind === "task");
      if (status !== "paused" && !hasFailedTask)
        throw new ToolError(`Run ${id} is not paused. Its status is ${status}.`);
      return runs.resume(id);
    },
  });

  const stopRun = runTool({
    name: "stop_run",
    description: "Stop a run and everything that it started. Its work so far is kept.",
    effect: "note",
    input: z.strictObject({ id: runId }),
    run: async ({ id }) => runs.stop((await scope.run(id)).id),
  });

  const approveCall = runTool({
    name: "approve_call",
    description: "Answer one of a waiting run's pending_approvals.",
    effect,
    input: z.strictObject({
      id: runId,
      call: z.string().min(1),
      approve: z.boolean().default(true).describe("False refuses it"),
      note: z.string().optional().describe("For the agent"),
    }),
    async run({ id: name, call, approve, note }) {
      const { id } = await scope.steerable(name);
      const asked = (await runs.get(id)).pending_approvals.find((pending) => pending.call === call);
      if (!asked) throw new ToolError(`Run ${id} is not waiting for that call. get_run gives its pending_approvals.`);
      await scope.steerable(asked.run);
      if (approve && needsOwnAnswer(asked))
        throw new ToolError(`Only a person can allow this ${asked.tool}, with \`outlast approve ${id}\`.`);
      return approve ? runs.approve(id, { call, note }) : runs.deny(id, { call, note });
    },
  });

  const answerQuestion = runTool({
    name: "answer_question",
    description: "Answer one of a waiting run's pending_questions.",
    effect,
    input: z.strictObject({ id: runId, call: z.string().min(1).optional(), text: z.string().min(1) }),
    run: async ({ id, call, text }) => runs.answer((await scope.steerable(id)).id, text, { call }),
  });

  const ask = toolWithTimeout({
    name: "ask",
    description: `Have an agent do one whole turn, and get only its answer. ${rights}`,
    effect,
    input: z.strictObject({ prompt: z.string().min(1), ...startFields }),
    output: runSchema,
    async run({ prompt, ...start }, context) {
      const end = Date.now() + MAX_WAIT_MS;
      const { id } = await runs.start(prompt, { ...options, ...startOptions(scope, "ask", start), questions: false });
      const run = await waitAndGet(id, (end - Date.now()) / 1000, context);
      if (run.cause) throw new ToolError(`Run ${id} has no answer (${run.status}). ${run.cause}`);
      return { data: run, text: run.answer ?? `Run ${id} is still ${run.status}. Get its answer with get_run.` };
    },
  });

  return [
    startRun,
    getRun,
    listRuns,
    sendToRun,
    answerQuestion,
    resumeRun,
    stopRun,
    ...(scope.runsCommands ? [approveCall, workTool(scope)] : []),
    ...(options.model ? [ask] : []),
  ];
}
