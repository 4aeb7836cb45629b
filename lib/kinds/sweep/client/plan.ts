import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import {
  type Fields,
  given,
  limitsOf,
  parseHarnessModel,
  parseOptions,
  redactor,
  splitCamelCase,
  type TurnSpec,
  UsageError,
} from "#engine";
import { checkModelSettings, modelSettingsOf } from "../../../client/model-settings.js";
import { randomSeed } from "../../../client/seed.js";
import type { Session } from "../../../client/session.js";
import { checkModel } from "../../../client/spec.js";
import { isFolder } from "../../../system/home.js";
import { loadConfig } from "../../../system/settings.js";
import { readUserFile } from "../../../system/user-file.js";
import { flagOf } from "../../fleet/client/experiment.js";
import { DEFAULT_FLEET, DEFAULT_STRATEGY, DEFAULT_WALL_MS, planFleet } from "../../fleet/client/fleets.js";
import { listStrategies, type StrategyInfo } from "../../fleet/client/strategies.js";
import { parseFault } from "../../fleet/faults.js";
import { parseFleet, recordedColumn } from "../../fleet/members.js";
import type { FleetOptions } from "../../fleet/options.js";
import { ownWorkerFor } from "../../turn/kill.js";
import type { Cell, SweepQuestion, SweepSetup } from "../model.js";
import { type SweepConfig, type SweepOptions, sweepOptionsSchema } from "../options.js";
import { agentsOf } from "../summary.js";
import { trialCount } from "../trials.js";
import { type Design, distinct, faultSetsOf, type PlannedSweep, requireFewCells } from "./design.js";
import { planCoding } from "./plan-coding.js";
import { readQuestions } from "./questions.js";
import { planScoring } from "./scorer.js";
import { readTasks } from "./tasks.js";

const DEFAULT_CONCURRENCY = 4;
const MAX_TRIALS = 100_000;

const FOR_TASKS = ["model", "harness", "forkAt", "maxTrialSteps", "testTimeout"];
const FOR_QUESTIONS = [
  ...["strategy", "fleet", "options", "drop", "dropAfter", "maxCalls", "maxAgentCost", "peerUpdates", "python"],
  ...["questionColumn", "answerColumn", "choicesColumn", "scorer", "tolerance", "judge"],
];

/** A study may come with a repository, so it cannot name a command, open a host or loosen the sandbox. */
const STUDY_FIELDS = Object.entries(
  sweepOptionsSchema.omit({ notify: true, sandbox: true, allowHost: true, id: true }).shape,
).map(([name, field]) => ({ name, field, key: splitCamelCase(name, "_") }));

const studySchema = z.strictObject({
  questions: z.string("must name the file of questions, or the folder of tasks"),
  ...Object.fromEntries(STUDY_FIELDS.map(({ key, field }) => [key, field])),
});

/** The validated contents of a sweep's `started` event. `file` has the questions or the tasks, or is a study in YAML. */
export async function planSweep(session: Session, file: string, options: SweepOptions): Promise<PlannedSweep> {
  const { questions: source, options: written } = readStudy(session, file);
  const typed = { ...given(written), ...given(options) };
  const isCoding = isFolder(source);
  const asked = { ...(isCoding ? {} : savedFor(session)), ...typed };
  const chosen = parseOptions(sweepOptionsSchema, asked);
  const { spec, blobs, ...design } = await planDesign(session, source, chosen, typed);
  const { repeats = 1, seed = randomSeed(), concurrency = DEFAULT_CONCURRENCY } = chosen;
  // A trial's clock runs while its agents wait for the rate. A task may have a limit of its own.
  const { maxTrialWall: trial_wall_ms = chosen.rate ? null : isCoding ? undefined : DEFAULT_WALL_MS } = chosen;
  const setup: SweepSetup = {
    ...{ ...design, repeats, seed, concurrency, trial_wall_ms },
    ...{ trial_steps: chosen.maxTrialSteps, test_timeout_ms: chosen.testTimeout },
    asked: { source, options: given({ ...asked, id: undefined, notify: undefined }) },
  };
  requireFewTrials(setup);
  return { setup, spec, blobs };
}

/** What tells one sweep's questions or tasks from another's. */
export async function subjectOf(path: string, { limit }: SweepOptions): Promise<string | Uint8Array> {
  return isFolder(path) ? JSON.stringify((await readTasks(path, limit)).tasks) : readFile(path);
}

/** `typed` are the options as the user gave them. With `known`, its questions are taken and `source` is not read. */
export async function planDesign(
  session: Session,
  source: string,
  chosen: SweepConfig,
  typed: Fields,
  known?: SweepSetup,
): Promise<Design> {
  if (!known && !existsSync(source))
    throw new UsageError(`There is no file of questions or folder of tasks at ${source}.`);
  const isCoding = known ? known.scoring.by === "tests" : isFolder(source);
  const misplaced = (isCoding ? FOR_QUESTIONS : FOR_TASKS).filter((name) => typed[name] !== undefined).map(flagOf);
  if (misplaced.length > 0)
    throw new UsageError(
      isCoding
        ? `A folder of coding tasks takes no ${misplaced.join(", ")}. Its cells vary by --model, --harness and --vary-fault.`
        : `A file of questions takes no ${misplaced.join(", ")}. Its models are named with --fleet.`,
    );
  const design = await (isCoding ? planCoding : planQuestions)(session, source, chosen, typed, known);
  const faults = design.cells.flatMap(({ faults }) => faults).map(parseFault);
  return { ...design, spec: { ...design.spec, rates: chosen.rate, own_worker: ownWorkerFor(faults) } };
}

export function requireFewTrials(setup: SweepSetup): void {
  if (trialCount(setup) > MAX_TRIALS)
    throw new UsageError(
      `That is ${trialCount(setup)} runs, and the most is ${MAX_TRIALS}. Use --limit, or vary less.`,
    );
}

async function planQuestions(
  session: Session,
  source: string,
  chosen: SweepConfig,
  typed: Fields,
  known?: SweepSetup,
): Promise<Design> {
  const strategies = await listStrategies(session);
  const { scoring, questions } = known ?? planScoring(session, source, questionsOf(session, source, chosen), chosen);
  const { cells, baselines, spec: common } = await planCells(session, chosen, strategies);
  const spec: TurnSpec = { ...common, ...modelSettingsOf(chosen), limits: limitsOf(chosen) };
  const models = cells.flatMap(agentsOf).map(({ model }) => model);
  spec.ignored_settings = checkModelSettings(session, spec, typed, models);
  if (scoring.by === "judge")
    await checkModel(session, session.environment().settings, { ...spec, model: scoring.model });
  return { questions, cells, baselines, scoring, spec };
}

/** The `[fleet]` table. Its time limit is for one fleet, and its options are left to the strategy that they are for. */
function savedFor({ home }: Session): Fields {
  const { maxWall, options: _, ...saved } = loadConfig(home).fleet ?? {};
  const fields = Object.entries(given({ ...saved, maxTrialWall: maxWall && `${maxWall}ms` }));
  // A cap that was saved as `auto` has been read as null.
  return Object.fromEntries(fields.map(([name, value]) => [name, value ?? "auto"]));
}

export function readStudy({ cwd }: Session, file: string): { questions: string; options: Fields } {
  const path = resolve(cwd, file);
  if (!/\.ya?ml$/i.test(path)) return { questions: path, options: {} };
  let written: Fields = {};
  const keep = (text: string): Fields => {
    // A key with no value is one that is not given.
    written = parse(text, (key, value) => (key !== "" && value === null ? undefined : value)) ?? {};
    return written;
  };
  const study = readUserFile(path, keep, studySchema);
  if (!study) throw new UsageError(`There is no study at ${path}.`);
  if (String(written.scorer).startsWith("command:"))
    throw new UsageError(`${path}: A study cannot name a command. Give it with --scorer.`);
  if ([written.model].flat().some((model) => parseHarnessModel(String(model))) || written.harness)
    throw new UsageError(
      `${path}: A study cannot start another harness, which is not confined. Give it with --harness.`,
    );
  // As written, because they are parsed again with the flags laid over them.
  const options = Object.fromEntries(STUDY_FIELDS.map(({ name, key }) => [name, written[key]]));
  return { questions: resolve(dirname(path), study.questions), options };
}

async function planCells(
  session: Session,
  chosen: SweepConfig,
  known: readonly StrategyInfo[],
): Promise<{ cells: Cell[]; baselines: Cell[]; spec: TurnSpec }> {
  const { strategy: strategies = [DEFAULT_STRATEGY], fleet: fleets = [DEFAULT_FLEET], drop: drops = [0] } = chosen;
  const faultSets = faultSetsOf(chosen);
  requireFewCells(strategies.length * fleets.length * drops.length * faultSets.length);
  const keys = distinct(strategies).flatMap((strategy) =>
    distinct(fleets).flatMap((fleet) =>
      faultSets.flatMap((set) =>
        distinct(drops).map((drop) => ({ strategy, fleet, drop, faults: [...(chosen.faults ?? []), ...set] })),
      ),
    ),
  );

  const optionsOf = optionsByStrategy(known, strategies, chosen.options ?? {});
  const { web, python, sandbox, allowHost, context, notify, dropAfter, maxCalls, peerUpdates } = chosen;
  const shared: FleetOptions = {
    ...{ web, python, sandbox, allowHost, context, notify, dropAfter, maxCalls, peerUpdates, seed: 0 },
    ...{ maxCost: chosen.maxCost ?? undefined, maxAgentCost: chosen.maxAgentCost ?? undefined },
  };
  let spec: TurnSpec | undefined;
  const plan = async (cell: string, key: (typeof keys)[number]): Promise<Cell> => {
    const fleet = await planFleet(session, cell, { ...shared, ...key, options: optionsOf(key.strategy) });
    spec ??= fleet.spec;
    return { cell, ...key, template: fleet.setup };
  };

  const cells: Cell[] = [];
  const baselines: Cell[] = [];
  for (const key of keys) {
    const cell = await plan(`c${cells.length + 1}`, key);
    const fleet = String(cell.template?.agents[0]?.label);
    if (chosen.baseline !== false && !baselines.some((baseline) => baseline.fleet === fleet))
      baselines.push(await plan(`b${baselines.length + 1}`, { strategy: "single", fleet, drop: 0, faults: [] }));
    cells.push({ ...cell, baseline: baselines.find((baseline) => baseline.fleet === fleet)?.cell });
  }
  return { cells, baselines, spec: spec as TurnSpec };
}

/** An option goes to the strategies that have it. One that none has goes to all, for them to refuse. */
function optionsByStrategy(known: readonly StrategyInfo[], names: string[], options: Fields): (name: string) => Fields {
  const entries = Object.entries(options);
  const has = (name: string, key: string): boolean =>
    Object.hasOwn(known.find((strategy) => strategy.name === name)?.options.properties ?? {}, key.replaceAll("-", "_"));
  return (name) =>
    Object.fromEntries(entries.filter(([key]) => has(name, key) || !names.some((other) => has(other, key))));
}

function questionsOf(session: Session, path: string, chosen: SweepConfig): SweepQuestion[] {
  const redact = redactor(session.environment().settings);
  const clean = (text: string): string => redact(text.toWellFormed());
  const columns = (chosen.fleet ?? []).flatMap(parseFleet).flatMap((member) => recordedColumn(member) ?? []);
  return readQuestions(path, chosen, distinct(columns))
    .slice(0, chosen.limit)
    .map(({ question, answer, also, choices, id, category, recorded }) => ({
      question: clean(question),
      answer: clean(answer),
      also: also?.map(clean),
      choices: choices?.map(clean),
      id: id && clean(id),
      category: category && clean(category),
      recorded: recorded && Object.fromEntries(Object.entries(recorded).map(([column, text]) => [column, clean(text)])),
    }));
}
