// What runs did to files.
import { z } from "zod";
import { changesSchema, ForbiddenError, limitOptionsSchema, type Run } from "#engine";
import type { ForkOptions } from "../../lib/client/index.js";
import { clientOf } from "../../lib/client/kinds.js";
import { defineOperation } from "./operation.js";
import { NEW_ID, OptionArguments, RUN_OPTIONS, serverOptions, worktreeTerms } from "./options.js";
import { asItsOwnClient } from "./own-client.js";
import { nonEmpty, runId, runSchema } from "./schemas.js";

/** The user's own folder, for a run in a worktree too. */
function folderOf({ spec }: Run): string {
  return spec.workspace?.repository ?? spec.roots[0] ?? spec.cwd;
}

export const getDiff = defineOperation({
  name: "get_diff",
  description: "The files that a run changed, and its patch.",
  route: "GET /runs/{id}/diff",
  input: z.strictObject({
    id: runId,
    stat: z.boolean().optional().describe("Count each file's lines"),
    conversation: z.boolean().optional().describe("Cover every turn of its conversation"),
  }),
  output: z.looseObject({
    id: z.string(),
    files: z.array(z.looseObject({ path: z.string(), status: z.enum(["added", "modified", "deleted"]) })),
    patch: z.string(),
  }),
  right: "read",
  group: "runs",
  common: ["id"],
  async run({ id, stat, conversation }, { scope }) {
    const run = await scope.run(id);
    if (conversation) await scope.lastTurn(id);
    // A commit may hold any file of the repository.
    if (clientOf(run).commits) scope.requireRepository(folderOf(run), "get_diff");
    const diff = await scope.outlast.changes.diff(run.id, { stat, conversation });
    return { ...diff, patch: diff.patch.toString() };
  },
});

const restoring = z.strictObject({
  id: runId,
  dry_run: z.boolean().optional().describe("Say what it would do, and change nothing"),
  partial: z.boolean().optional().describe("Leave the files that someone else has changed, and do the rest"),
});
const restored = z.looseObject({ id: z.string(), restored: z.array(z.string()) });

export const undoRun = defineOperation({
  name: "undo_run",
  description: "Put back the files that a run changed.",
  route: "POST /runs/{id}/undo",
  input: restoring,
  output: restored.extend({ kept: z.array(z.string()), lost: z.array(z.string()) }),
  right: "person",
  run: async ({ id, dry_run: dryRun, partial }, { scope }) =>
    scope.outlast.changes.undo((await scope.run(id)).id, { dryRun, partial }),
});

export const redoRun = defineOperation({
  name: "redo_run",
  description: "Take back an undo.",
  route: "POST /runs/{id}/redo",
  input: restoring,
  output: restored,
  right: "person",
  run: async ({ id, dry_run: dryRun, partial }, { scope }) =>
    scope.outlast.changes.redo((await scope.run(id)).id, { dryRun, partial }),
});

export const mergeRun = defineOperation({
  name: "merge_run",
  description: "Bring a run's branch into the one that is checked out in its repository.",
  route: "POST /runs/{id}/merge",
  input: z.strictObject({ id: runId, pr: z.boolean().optional().describe("Open a pull request, in place of merging") }),
  output: z.looseObject({
    id: z.string(),
    branch: z.string(),
    into: z.string().nullable(),
    outcome: z.enum(["fast_forward", "merge_commit", "up_to_date", "pull_request"]),
    commit: z.string(),
  }),
  right: "person",
  async run({ id, pr }, { scope }) {
    const run = await scope.run(id);
    return asItsOwnClient(scope, run, ({ changes }) => changes.merge(run.id, { pr }), folderOf(run));
  },
});

const ofFork = new OptionArguments<ForkOptions>(
  "fork_run",
  {
    at: z.int().min(0).describe("The last step to keep. By default, all"),
    prompt: nonEmpty.describe("What to say after that step"),
    to: nonEmpty.describe("A new or empty folder for the files"),
    ...changesSchema.shape,
    ...RUN_OPTIONS.pick({ id: true, setup: true, faults: true, seed: true }).shape,
  },
  { names: NEW_ID },
);

export const forkRun = defineOperation({
  name: "fork_run",
  description: "Continue from a step of a run, in a copy of its files.",
  route: "POST /runs/{id}/fork",
  input: z.strictObject({ id: runId, ...ofFork.fields }),
  output: runSchema,
  right: "command",
  group: "runs",
  common: ["id", "at", "prompt"],
  async run(args, { scope }) {
    const source = await scope.steerable(args.id);
    if (!scope.contains(source.spec))
      throw new ForbiddenError(`Run ${source.id} is outside this server's folders, so it cannot be forked here.`);
    const chosen = await ofFork.read(scope, args);
    if (scope.inPerson) return asItsOwnClient(scope, source, ({ changes }) => changes.fork(source.id, chosen));

    await scope.lastTurn(source.id);
    if (!scope.covers({ ...source.spec, approve: chosen.approve ?? source.spec.approve }))
      throw new ForbiddenError("approve would give this run's fork more than the server has.");
    const folders = source.spec.workspace ? [folderOf(source)] : source.spec.roots;
    const [terms] = folders.map((folder) => worktreeTerms(scope, folder, "fork_run"));
    const limits = serverOptions<ForkOptions>(scope, limitOptionsSchema.shape);
    return scope.outlast.changes.fork(source.id, { ...limits, ...terms, ...chosen });
  },
});
