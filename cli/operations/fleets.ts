import { z } from "zod";
import { ForbiddenError, given, type Run, UsageError } from "#engine";
import type { FleetOptions, SweepOptions } from "../../lib/client/index.js";
import { fleetOptionsSchema } from "../../lib/kinds/fleet/options.js";
import {
  type ExtendOptions,
  type RescoreOptions,
  rescoreOptionsSchema,
  sweepOptionsSchema,
} from "../../lib/kinds/sweep/options.js";
import { isFolder } from "../../lib/system/home.js";
import { defineOperation } from "./operation.js";
import { NEW_ID, OptionArguments, serverOptions } from "./options.js";
import { asItsOwnClient } from "./own-client.js";
import { nonEmpty, runId, runSchema } from "./schemas.js";
import type { Scope } from "./scope.js";

/** For an assistant, all the server's settings win over those that `config.toml` gives fleets. */
function defaultsOf(scope: Scope): FleetOptions {
  const { spec, write } = scope;
  const flags = serverOptions<FleetOptions>(scope, fleetOptionsSchema.shape);
  if (scope.inPerson) return flags;
  return given({
    ...flags,
    // Under `auto`, a fleet's Python is confined or it is off.
    sandbox: spec.sandbox === "process" && !write ? "auto" : spec.sandbox,
    allowHost: spec.hosts,
    web: spec.web ? undefined : false,
    maxCost: spec.limits.max_cost_usd ?? undefined,
  });
}

const ofFleet = new OptionArguments<FleetOptions>("start_fleet", fleetOptionsSchema.shape);

export const startFleet = defineOperation({
  name: "start_fleet",
  description: "Give a fleet of agents one question. They see no files. get_run gives the outcome.",
  route: "POST /fleets",
  input: z.strictObject({ question: nonEmpty, ...ofFleet.fields }),
  output: runSchema,
  right: "steer",
  group: "fleets",
  effect: "note",
  common: ["question", "fleet", "strategy"],
  async run(args, { scope }) {
    const chosen = await ofFleet.read(scope, args);
    return scope.outlast.fleets.start(args.question, { ...defaultsOf(scope), ...chosen });
  },
});

const ofSweep = new OptionArguments<SweepOptions & { file?: string }>(
  "start_sweep",
  {
    file: nonEmpty.describe(
      "With the columns question and answer. The user may also name a study or a folder of tasks",
    ),
    ...sweepOptionsSchema.shape,
  },
  {
    names: {
      file: ["questions_file", "file"],
      fleet: ["fleets", "fleet"],
      strategy: ["strategies", "strategy"],
      drop: ["drops", "drop"],
    },
  },
);

export const startSweep = defineOperation({
  name: "start_sweep",
  description:
    "Run every mix of these strategies, fleets and drops over a file of questions. get_run gives each cell's accuracy.",
  route: "POST /sweeps",
  input: z.strictObject(ofSweep.fields),
  output: runSchema,
  right: "steer",
  group: "sweeps",
  effect: "note",
  common: ["questions_file", "fleets", "strategies", "drops", "repeats", "limit", "idempotency_key", "max_cost_usd"],
  async run(args, { scope }) {
    const { file, ...chosen } = await ofSweep.read(scope, args);
    if (!file) throw new UsageError("Name the questions with questions_file.");
    // A study names other files, which may lie outside the roots.
    if (!scope.inPerson && /\.ya?ml$/i.test(file))
      throw new ForbiddenError("questions_file must hold the questions, and not be a study.");
    if (!scope.inPerson && isFolder(file))
      throw new ForbiddenError("questions_file must be a file. Only the user sweeps coding tasks.");
    return scope.outlast.sweeps.start(file, { ...defaultsOf(scope), ...chosen });
  },
});

const ofExtension = new OptionArguments<ExtendOptions>("extend_sweep", {
  file: nonEmpty.describe("Further questions or tasks"),
  ...sweepOptionsSchema.omit({ id: true }).shape,
});

export const extendSweep = defineOperation({
  name: "extend_sweep",
  description: "Add repeats, questions or cells to a sweep that is not running, and run only those.",
  route: "POST /runs/{id}/extend",
  input: z.strictObject({ id: runId, ...ofExtension.fields }),
  output: runSchema,
  right: "person",
  async run({ id, ...args }, { scope }) {
    const [run, options] = [await servedSweep(scope, id), await ofExtension.read(scope, args)];
    return asItsOwnClient(scope, run, ({ sweeps }) => sweeps.extend(run.id, options));
  },
});

const ofRescore = new OptionArguments<RescoreOptions>("rescore_sweep", rescoreOptionsSchema.shape, { names: NEW_ID });

export const rescoreSweep = defineOperation({
  name: "rescore_sweep",
  description: "Start a sweep that gives another's answers to a new scorer, and calls no member.",
  route: "POST /runs/{id}/rescore",
  input: z.strictObject({ id: runId, ...ofRescore.fields }),
  output: runSchema,
  right: "person",
  async run({ id, ...args }, { scope }) {
    const [run, options] = [await servedSweep(scope, id), await ofRescore.read(scope, args)];
    return asItsOwnClient(scope, run, ({ sweeps }) => sweeps.rescore(run.id, options));
  },
});

async function servedSweep(scope: Scope, id: string): Promise<Run> {
  const run = await scope.run(id);
  if (scope.contains(run.spec)) return run;
  throw new ForbiddenError(`Run ${run.id} is outside this server's folders, so no run can start there.`);
}
