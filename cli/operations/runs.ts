import { z } from "zod";
import { nonEmpty, runId, runSchema, STATUSES } from "../mcp/orchestration.js";
import { defineOperation } from "./operation.js";

export const startRun = defineOperation({
  name: "start_run",
  description: "Give an agent a task, and get the run's id at once.",
  route: "POST /runs",
  input: z.strictObject({ task: nonEmpty, model: nonEmpty.optional(), id: nonEmpty.optional() }),
  output: runSchema,
  right: "steer",
  group: "runs",
  run: ({ task, id, model }, { scope }) =>
    scope.outlast.runs.start(task, { ...scope.options, id, model: model ?? scope.options.model }),
});

export const getRun = defineOperation({
  name: "get_run",
  description: "A run's status, and its answer once it has one.",
  route: "GET /runs/{id}",
  input: z.strictObject({ id: runId }),
  output: runSchema,
  right: "read",
  group: "runs",
  run: async ({ id }, { scope }) => scope.outlast.records.tree((await scope.run(id)).id, { brief: true }),
});

export const listRuns = defineOperation({
  name: "list_runs",
  description: "The runs, newest first.",
  route: "GET /runs",
  input: z.strictObject({ status: z.enum(STATUSES).optional(), limit: z.int().min(1).optional() }),
  output: z.array(runSchema),
  right: "read",
  group: "runs",
  run: ({ status, limit }, { scope }) => scope.outlast.runs.list({ statuses: status && [status], limit }),
});
