// Answers, tells, pauses, stops and resumes runs of every kind.
import { z } from "zod";
import type { Run } from "#engine";
import { changesSchema, ForbiddenError, hasEnded, needsOwnAnswer, OutlastError, rootOf, UsageError } from "#engine";
import type { ResumeOptions } from "../../lib/client/kind.js";
import { fleetOptionsSchema } from "../../lib/kinds/fleet/options.js";
import { parseMaxIter } from "../../lib/kinds/pattern/client/terms.js";
import { defineOperation, type Operation } from "./operation.js";
import { OptionArguments } from "./options.js";
import { asItsOwnClient } from "./own-client.js";
import { nonEmpty, runId, runSchema } from "./schemas.js";
import type { Scope } from "./scope.js";

const call = nonEmpty.optional().describe("Which call, when several are waiting");

/** A task that has yet to start has no run, and is steered through its parent's. */
async function target(scope: Scope, name: string, check: "run" | "steerable"): Promise<{ id: string; run: Run }> {
  const top = rootOf(name);
  const isUnbegun = top !== name && !(await (await scope.session.store()).runs.find(name));
  const run = await scope[check](isUnbegun ? top : name);
  if (!isUnbegun) return { id: run.id, run };
  const id = run.id + name.slice(top.length);
  const begun = await (await scope.session.store()).runs.find(id);
  return { id, run: begun ? await scope[check](id) : run };
}

export const sendToRun = defineOperation({
  name: "send_to_run",
  description: "Tell a running agent something, for its next step.",
  route: "POST /runs/{id}/send",
  input: z.strictObject({ id: runId, text: nonEmpty }),
  output: runSchema,
  right: "steer",
  group: "runs",
  async run({ id: name, text }, { scope }) {
    const { id, run } = await target(scope, name, "steerable");
    if (!scope.inPerson && run.kind === "turn" && hasEnded(run))
      throw new OutlastError(`Run ${run.id} has ended, so nothing was sent. Continue it with start_run's resume.`);
    return scope.outlast.runs.send(id, text);
  },
});

export const answerQuestion = defineOperation({
  name: "answer_question",
  description: "Answer one of a run's pending_questions.",
  route: "POST /runs/{id}/answer",
  input: z.strictObject({ id: runId, call, text: nonEmpty }),
  output: runSchema,
  right: "steer",
  group: "runs",
  run: async ({ id, call, text }, { scope }) =>
    scope.outlast.runs.answer((await scope.steerable(id)).id, text, { call }),
});

function deciding(verb: "approve" | "deny", description: string): Operation {
  return defineOperation({
    name: `${verb}_call`,
    description,
    route: `POST /runs/{id}/${verb}`,
    input: z.strictObject({
      id: runId,
      call,
      text: z.string().optional().describe("A note for the agent"),
      digest: nonEmpty
        .optional()
        .describe("Of the preview that was shown. A call marked changed is approved only with it"),
    }),
    output: runSchema,
    right: "command",
    async run({ id: name, call, text: note, digest }, { scope }) {
      const { runs } = scope.outlast;
      const { id } = await scope.steerable(name);
      if (scope.inPerson) return runs[verb](id, { call, note, digest });

      if (call === undefined) throw new UsageError("Name the call. get_run gives the pending_approvals.");
      const asked = await runs.pendingApproval(id, { call, digest });
      await scope.steerable(asked.run);
      if (verb === "approve" && needsOwnAnswer(asked))
        throw new ForbiddenError(`Only a person can allow this ${asked.tool}, with \`outlast approve ${id} ${call}\`.`);
      return runs[verb](id, { call, note, digest: digest ?? (asked.changed ? undefined : asked.digest) });
    },
  });
}

export const approveCall = deciding("approve", "Allow one of a run's pending_approvals.");
export const denyCall = deciding("deny", "Refuse one of a run's pending_approvals.");

export const pauseRun = defineOperation({
  name: "pause_run",
  description: "Hold a run until it is resumed.",
  route: "POST /runs/{id}/pause",
  input: z.strictObject({ id: runId }),
  output: runSchema,
  right: "steer",
  group: "runs",
  effect: "note",
  run: async ({ id }, { scope }) => scope.outlast.runs.pause((await scope.steerable(id)).id),
});

export const stopRun = defineOperation({
  name: "stop_run",
  description: "Stop a run and all under it. Its work is kept.",
  route: "POST /runs/{id}/stop",
  input: z.strictObject({ id: runId }),
  output: runSchema,
  right: "steer",
  group: "runs",
  effect: "note",
  run: async ({ id }, { scope }) => scope.outlast.runs.stop((await target(scope, id, "run")).id),
});

const CHANGES = {
  ...changesSchema.shape,
  ...fleetOptionsSchema.pick({ maxCalls: true, maxAgentCost: true }).shape,
  retryErrored: z.boolean().describe("Of a sweep: run again the trials that ended in an error"),
  // As a form's field gives them.
  ...Object.fromEntries(["context", "maxCalls", "maxIter"].map((name) => [name, z.union([z.int(), z.string()])])),
};
const ofResume = new OptionArguments<Record<string, unknown>>("resume_run", CHANGES, {
  personal: Object.keys(CHANGES),
});

export const resumeRun = defineOperation({
  name: "resume_run",
  description: "Carry on with a paused run, or retry failed tasks.",
  route: "POST /runs/{id}/resume",
  input: z.strictObject({ id: runId, ...ofResume.fields }),
  output: runSchema,
  right: "steer",
  group: "runs",
  common: ["id"],
  async run(args, { scope }) {
    const { id, run } = await target(scope, args.id, "steerable");
    const { retryErrored, ...options } = await ofResume.read(scope, args);
    for (const count of ["context", "maxCalls", "maxIter"])
      if (count in options) options[count] = Number(options[count]);
    parseMaxIter(options);
    if (retryErrored) return asItsOwnClient(scope, run, ({ sweeps }) => sweeps.retry(id, options));
    if (scope.inPerson) return asItsOwnClient(scope, run, ({ runs }) => runs.resume(id, options as ResumeOptions));

    const hasFailedTask = run.status === "failed" && (run.kind === "work" || run.kind === "task");
    if (run.status !== "paused" && !hasFailedTask)
      throw new OutlastError(`Run ${run.id} is not paused. Its status is ${run.status}.`);
    return scope.outlast.runs.resume(id);
  },
});
