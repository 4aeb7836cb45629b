// Starts turns, patterns and sub-agents.
import { z } from "zod";
import { ForbiddenError, given, type RunOptions, splitCamelCase, type TurnSpec, UsageError } from "#engine";
import type { PatternRequest } from "../../lib/client/index.js";
import { termsSchema } from "../../lib/kinds/pattern/client/terms.js";
import { defineOperation } from "./operation.js";
import { NEW_ID, OptionArguments, RUN_OPTIONS, worktreeTerms } from "./options.js";
import { asItsOwnClient, startingIn } from "./own-client.js";
import { nonEmpty, runId, runSchema } from "./schemas.js";
import type { Scope } from "./scope.js";

function withServers(scope: Scope, chosen: RunOptions): RunOptions {
  const folder = chosen.roots?.[0] ?? scope.roots.first;
  return { ...scope.options, ...(chosen.worktree && worktreeTerms(scope, folder, "worktree")), ...chosen };
}

const ofTurn = new OptionArguments<RunOptions>("start_run", RUN_OPTIONS.shape);

export const startRun = defineOperation({
  name: "start_run",
  description: "Give an agent a task. Returns at once, so get its answer with get_run.",
  route: "POST /runs",
  input: z.strictObject({ task: nonEmpty, ...ofTurn.fields }),
  output: runSchema,
  right: "steer",
  group: "runs",
  common: ["task", "resume", "model", "idempotency_key", "max_cost_usd"],
  async run(args, { scope }) {
    const options = withServers(scope, await ofTurn.read(scope, args));
    return startingIn(scope, options.roots, ({ runs }) => runs.start(args.task, options));
  },
});

const TERMS_OF = {
  until: ["gate", "gateTimeout", "condition", "maxIter", "protect"],
  check: [],
  review: ["base"],
  debate: ["rounds", "against", "judge"],
};

const TERMS = { ...termsSchema.omit({ pattern: true, subject: true }).shape, against: nonEmpty, judge: nonEmpty };
const ofTerms = new OptionArguments<object>("start_pattern", TERMS);
const ofPattern = new OptionArguments<RunOptions>(
  "start_pattern",
  RUN_OPTIONS.omit({ resume: true, attach: true }).shape,
);

export const startPattern = defineOperation({
  name: "start_pattern",
  description: "Attempt a goal until a gate passes, check a claim, review the local diff, or debate.",
  route: "POST /patterns",
  input: z.strictObject({
    pattern: z.enum(["until", "check", "review", "debate"]),
    subject: nonEmpty.optional().describe("The goal, claim or topic. A review needs none"),
    ...ofTerms.fields,
    ...ofPattern.fields,
  }),
  output: runSchema,
  right: "steer",
  group: "runs",
  common: ["pattern", "subject", "gate"],
  async run({ pattern, subject, ...args }, { scope }) {
    const terms = await ofTerms.read(scope, { ...args, idempotency_key: undefined });
    const misplaced = Object.keys(terms).find((term) => !TERMS_OF[pattern].some((own) => own === term));
    if (misplaced) throw new UsageError(`${pattern} takes no ${splitCamelCase(misplaced, "_")}.`);
    if (!subject && pattern !== "review") throw new UsageError(`${pattern} needs a subject.`);
    const options = withServers(scope, await ofPattern.read(scope, args));
    return startingIn(scope, options.roots, ({ patterns }) =>
      patterns.start({ pattern, subject, ...terms } as PatternRequest, options),
    );
  },
});

const ofReply = new OptionArguments<RunOptions>("reply_to_run", RUN_OPTIONS.pick({ id: true }).shape, {
  names: NEW_ID,
});

export const replyToRun = defineOperation({
  name: "reply_to_run",
  description: "Begin the next turn of a run's conversation, with the folders, model, rights and limits of the last.",
  route: "POST /runs/{id}/reply",
  input: z.strictObject({ id: runId, text: nonEmpty, ...ofReply.fields }),
  output: runSchema,
  right: "person",
  async run(args, { scope }) {
    const last = await scope.lastTurn(args.id);
    if (!scope.contains(last.spec))
      throw new ForbiddenError(`Run ${last.id} is outside this server's folders, so no turn can start there.`);
    const { notify } = scope.options;
    const options = { notify, ...optionsLike(last.spec), ...(await ofReply.read(scope, args)), resume: last.id };
    return asItsOwnClient(scope, last, ({ runs }) => runs.start(args.text, options));
  },
});

/** A conversation keeps its model's settings by itself. */
function optionsLike({ limits, vault, ...spec }: TurnSpec): RunOptions {
  const { model, roots, approve, allow, sandbox, compaction, notify, kernel } = spec;
  return given({
    ...{ model, roots, approve, allow, sandbox, compaction, notify, kernel },
    ...{ allowHost: spec.hosts, passEnv: spec.pass_env ?? [], web: spec.web ?? false, spec: spec.apis ?? false },
    ...{ readOutside: spec.read_outside, readOnly: spec.read_only, fixedRoots: spec.fixed_roots },
    ...{ subagentWrites: spec.subagent_writes, fallbackModel: spec.fallback_model },
    ...{ vault: Boolean(vault), pii: vault?.pii, piiNer: vault?.names },
    maxCost: limits.max_cost_usd ?? undefined,
    maxSteps: limits.max_steps ?? undefined,
    maxToolCalls: limits.max_tool_calls ?? undefined,
    maxTokens: limits.max_tokens ?? undefined,
    maxWall: limits.max_wall_ms ? `${limits.max_wall_ms}ms` : undefined,
  });
}

const ofSubagent = new OptionArguments<{ id?: string }>("delegate", RUN_OPTIONS.pick({ id: true }).shape, {
  names: NEW_ID,
});

export const delegate = defineOperation({
  name: "delegate",
  description: "Start a sub-agent under a running turn, which reads its answer if still at work.",
  route: "POST /runs/{id}/delegate",
  input: z.strictObject({ id: runId, task: nonEmpty, ...ofSubagent.fields }),
  output: runSchema,
  right: "steer",
  group: "runs",
  common: ["id", "task"],
  run: async (args, { scope }) =>
    scope.outlast.runs.delegate((await scope.steerable(args.id)).id, args.task, await ofSubagent.read(scope, args)),
});
