// Tools that each stand for several operations, since every tool costs a client tokens.
import { z } from "zod";
import { given, ToolError } from "#engine";
import { MAX_WAIT_MS } from "../../activities/tools/mcp/server/index.js";
import { type Operation, perform } from "../operations/operation.js";
import { getRun } from "../operations/runs.js";
import {
  chooseSchedule,
  pauseSchedule,
  removeSchedule,
  resumeSchedule,
  SCHEDULE_ACTIONS,
  scheduleSchema,
  triggerSchedule,
} from "../operations/schedules.js";
import { nonEmpty, runId, runSchema } from "../operations/schemas.js";
import { startRun } from "../operations/starts.js";
import { approveCall, denyCall } from "../operations/steering.js";

function combine<Input extends z.ZodObject>(tool: Omit<Operation<Input>, "route">): Omit<Operation<Input>, "route"> {
  return tool;
}

export const approveOrDeny = combine({
  name: "approve_call",
  description: "Answer one of a run's pending_approvals.",
  input: z.strictObject({
    id: runId,
    call: nonEmpty,
    approve: z.boolean().default(true).describe("False refuses it"),
    note: z.string().optional().describe("For the agent"),
    digest: nonEmpty.optional().describe("Of the preview that you read. If that has changed, nothing is answered"),
  }),
  output: runSchema,
  right: "command",
  group: "runs",
  run: ({ approve, note: text, ...args }, context) =>
    perform(approve ? approveCall : denyCall, { ...args, text }, context),
});

const { task: _, ...startFields } = startRun.input.shape;

export const ask = combine({
  name: "ask",
  description: "Have an agent do one turn, and get only its answer.",
  input: z.strictObject({ prompt: nonEmpty, ...startFields }),
  output: runSchema,
  right: "steer",
  group: "runs",
  common: ["prompt"],
  async run({ prompt: task, ...args }, context) {
    const end = Date.now() + MAX_WAIT_MS;
    const { idempotency_key: key } = args as { idempotency_key?: string };
    const own = given({ task, questions: false, idempotency_key: key && `ask ${key}` });
    const { id } = await perform(startRun, { ...args, ...own }, context);
    const run = await perform(getRun, { id, wait_seconds: Math.max(0, end - Date.now()) / 1000 }, context);
    if (run.cause) throw new ToolError(`Run ${id} has no answer (${run.status}). ${run.cause}`);
    return run;
  },
});

const CHANGES = { pause: pauseSchedule, resume: resumeSchedule, remove: removeSchedule };

export const changeSchedule = combine({
  name: "change_schedule",
  description: "Change a schedule's state, or run it now.",
  input: z.strictObject({ ...triggerSchedule.input.shape, action: z.enum(SCHEDULE_ACTIONS) }),
  output: scheduleSchema,
  right: "write",
  group: "schedules",
  async run({ action, ...args }, context) {
    if (action !== "trigger") return perform(CHANGES[action], args, context);
    const { id } = await perform(triggerSchedule, args, context);
    const { scope } = context;
    return {
      ...(await scope.outlast.schedules.get(args.name, await chooseSchedule(scope, action, args))),
      running: id,
    };
  },
});
