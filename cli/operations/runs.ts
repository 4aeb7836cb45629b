// Reads runs of every kind.
import { z } from "zod";
import type { RunTree, RunView } from "../../lib/client/index.js";
import { type RoundView, roundsOf } from "../../lib/kinds/fleet/queries/rounds.js";
import { pendingOf } from "../render/approval.js";
import { defineOperation } from "./operation.js";
import { nonEmpty, oneOrMore, runId, runSchema, STATUSES, workSchema } from "./schemas.js";
import { waitForRun, waitSeconds } from "./waiting.js";

/** What an assistant is given of a list, unless it asks for more. */
export const ASSISTANTS_LIMIT = 10;

export const getRun = defineOperation({
  name: "get_run",
  description: "A run's status, answer and children. It can wait for the run to halt or need you.",
  route: "GET /runs/{id}",
  input: z.strictObject({ id: runId, wait_seconds: waitSeconds.optional() }),
  output: workSchema.extend({
    children: z.array(z.looseObject({ id: z.string(), status: z.enum(STATUSES), answer: z.string().nullable() })),
    rounds: z.unknown().optional().describe("Of a fleet: each round's phase, agents, submissions and decision"),
  }),
  right: "read",
  group: "runs",
  async run({ id: name, wait_seconds: seconds = 0 }, context): Promise<RunTree & { rounds?: RoundView[] }> {
    const { outlast, session } = context.scope;
    const { id, kind } = await context.scope.run(name);
    let known: string[] | undefined;
    // A work run carries on while one of its tasks asks, so a new question ends the wait too.
    const isEnough = (run: RunView): boolean => {
      const calls = pendingOf(run).map(({ call }) => call);
      known ??= calls;
      return run.status !== "running" || calls.some((call) => !known?.includes(call));
    };
    if (seconds > 0) await waitForRun(outlast, { id, seconds }, context, isEnough);
    const tree = await outlast.records.tree(id, { brief: true });
    return kind === "fleet" ? { ...tree, rounds: await roundsOf(await session.store(), id) } : tree;
  },
});

export const listRuns = defineOperation({
  name: "list_runs",
  description: "The runs, newest first.",
  route: "GET /runs",
  input: z.strictObject({
    status: oneOrMore(z.enum(STATUSES)).optional(),
    limit: z.int().min(1).optional(),
    beats: z.boolean().optional().describe("Also those that schedules started"),
  }),
  output: z.array(runSchema),
  right: "read",
  group: "runs",
  common: ["status", "limit"],
  async run({ status, limit, beats }, { scope }) {
    const { runs } = scope.outlast;
    const statuses = status && [status].flat();
    if (scope.inPerson) return runs.list({ statuses, limit, beats });
    const found = await scope.runs({ statuses, beats, limit: Math.min(limit ?? ASSISTANTS_LIMIT, 100) });
    return Promise.all(found.map(({ id }) => runs.get(id)));
  },
});

export const getInbox = defineOperation({
  name: "get_inbox",
  description: "The runs that need a person: those that ask, oldest first, and then those that halted unasked.",
  route: "GET /inbox",
  input: z.strictObject({ limit: z.int().min(1).optional() }),
  output: z.array(runSchema),
  right: "person",
  run: ({ limit }, { scope }) => scope.outlast.inbox.runs({ limit }),
});

export const clearInbox = defineOperation({
  name: "clear_inbox",
  description: "Take failures and findings out of the inbox, and change nothing else about them.",
  route: "POST /inbox/clear",
  input: z.strictObject({ keys: z.array(nonEmpty.max(64)) }),
  output: z.object({ keys: z.array(z.string()) }),
  right: "person",
  async run({ keys }, { scope }) {
    await scope.outlast.inbox.clear(keys);
    return { keys };
  },
});
