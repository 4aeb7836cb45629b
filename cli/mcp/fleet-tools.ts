import { z } from "zod";
import { ToolError } from "#engine";
import type { ServedTool } from "../../activities/tools/mcp/server/index.js";
import type { FleetOptions } from "../../lib/client/index.js";
import { RULES } from "../../lib/kinds/fleet/answers/match.js";
import { isFolder } from "../../lib/system/home.js";
import type { Scope } from "../operations/scope.js";
import { nonEmpty, runTool, startFields, startOptions, withoutStart } from "./orchestration.js";

const strategy = nonEmpty.describe("blackboard, vote, debate, coordinator, single, or the user's own");
const fleet = nonEmpty.describe("Its members, such as haiku*3,gpt-mini*2");
const drop = z.number().min(0).describe("How many go dark: a fraction below 1, or a count");

const common = {
  options: z.record(z.string(), z.unknown()).optional().describe("The strategy's"),
  faults: z
    .array(
      z.string().refine((fault) => !/^\s*kill\b/.test(fault), "kill starts a worker, which only the command line may"),
    )
    .optional()
    .describe("Such as liar:agents=1,answer=41"),
  seed: z.int().optional(),
  ...startFields,
};

/** The server's own settings, which win over those that `config.toml` gives fleets. */
function serverLimits(scope: Scope, fleets: readonly string[]): FleetOptions {
  const { spec, options, write, outlast } = scope;
  for (const model of fleets.flatMap((members) => outlast.fleets.models(members))) scope.checkModel(model);
  return {
    // Under `auto`, a fleet's Python is confined or it is off.
    sandbox: spec.sandbox === "process" && !write ? "auto" : spec.sandbox,
    allowHost: spec.hosts,
    web: spec.web ? undefined : false,
    maxTokens: options.maxTokens,
    maxWall: options.maxWall,
    notify: options.notify,
  };
}

export function fleetTool(scope: Scope): ServedTool {
  return runTool({
    name: "start_fleet",
    description:
      "Give a fleet of agents one question, and get the run's id at once. They see none of the files. Get the outcome with get_run.",
    effect: "note",
    input: z.strictObject({
      question: nonEmpty,
      fleet: fleet.optional(),
      strategy: strategy.optional(),
      drop: drop.optional(),
      ...common,
    }),
    run: ({ question, ...chosen }) =>
      scope.outlast.fleets.start(question, {
        ...withoutStart(chosen),
        ...serverLimits(scope, chosen.fleet ? [chosen.fleet] : []),
        ...startOptions(scope, "start_fleet", chosen),
      }),
  });
}

export function sweepTool(scope: Scope): ServedTool {
  return runTool({
    name: "start_sweep",
    description:
      "Run every mix of these strategies, fleets and drops over a file of questions. get_run gives each cell's accuracy.",
    effect: "note",
    input: z.strictObject({
      questions_file: nonEmpty.describe("With the columns question and answer"),
      fleets: z.array(fleet).min(1).optional(),
      strategies: z.array(strategy).min(1).optional(),
      drops: z.array(drop).min(1).optional(),
      scorer: z
        .enum(["auto", ...RULES])
        .optional()
        .describe("auto goes by the expected answers"),
      repeats: z.int().min(1).optional(),
      limit: z.int().min(1).optional().describe("Only the first so many questions"),
      ...common,
    }),
    run({ questions_file, fleets, strategies, drops, ...chosen }) {
      const file = scope.roots.readable(questions_file);
      // A study names other files, which may lie outside the roots.
      if (/\.ya?ml$/i.test(file)) throw new ToolError("questions_file must hold the questions, and not be a study.");
      if (isFolder(file))
        throw new ToolError("questions_file must be a file. Only the command line sweeps coding tasks.");
      return scope.outlast.sweeps.start(file, {
        ...{ ...withoutStart(chosen), fleet: fleets, strategy: strategies, drop: drops },
        ...serverLimits(scope, fleets ?? []),
        ...startOptions(scope, "start_sweep", chosen),
      });
    },
  });
}
