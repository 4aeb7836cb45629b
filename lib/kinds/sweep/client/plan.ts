import { dirname, resolve } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import type { Fields, TurnSpec } from "#engine";
import { given, limitsOf, parseOptions, redactor, splitCamelCase, UsageError } from "#engine";
import { checkModelSettings, modelSettingsOf } from "../../../client/model-settings.js";
import type { Session } from "../../../client/session.js";
import { checkModel } from "../../../client/spec.js";
import { loadConfig } from "../../../system/settings.js";
import { readUserFile } from "../../../system/user-file.js";
import { DEFAULT_FLEET, DEFAULT_STRATEGY, DEFAULT_WALL_MS, planFleet } from "../../fleet/client/fleets.js";
import { listStrategies, type StrategyInfo } from "../../fleet/client/strategies.js";
import { parseFleet, recordedColumn } from "../../fleet/members.js";
import type { FleetOptions } from "../../fleet/options.js";
import { ownWorkerFor } from "../../turn/kill.js";
import { type Cell, type SweepQuestion, type SweepSetup, trialCount } from "../model.js";
import { type SweepConfig, type SweepOptions, sweepOptionsSchema } from "../options.js";
import { readQuestions } from "./questions.js";
import { planScoring } from "./scorer.js";

const DEFAULT_CONCURRENCY = 4;
const MAX_CELLS = 500;
const MAX_TRIALS = 100_000;

/** A study may come with a repository, so it cannot name a command, open a host or loosen the sandbox. */
const STUDY_FIELDS = Object.entries(
  sweepOptionsSchema.omit({ notify: true, sandbox: true, allowHost: true, id: true }).shape,
).map(([name, field]) => ({ name, field, key: splitCamelCase(name, "_") }));

const studySchema = z.strictObject({
  questions: z.string("must name the file of questions"),
  ...Object.fromEntries(STUDY_FIELDS.map(({ key, field }) => [key, field])),
});

/** The validated contents of a sweep's `started` event. `file` has the questions, or is a study in YAML. */
export async function planSweep(
  session: Session,
  file: string,
  options: SweepOptions,
): Promise<{ setup: SweepSetup; spec: TurnSpec }> {
  const known = await listStrategies(session);
  const study = readStudy(resolve(session.cwd, file));
  const chosen = parseOptions(sweepOptionsSchema, { ...savedFor(session), ...given(study.options), ...given(options) });
  const { scoring, questions } = planScoring(
    session,
    study.questions,
    questionsOf(session, study.questions, chosen),
    chosen,
  );
  const { cells, baselines, spec: common } = await planCells(session, chosen, known);
  const { repeats = 1, seed = Math.floor(Math.random() * 2 ** 31), concurrency = DEFAULT_CONCURRENCY } = chosen;
  // A fleet's clock runs while its agents wait for the rate.
  const { maxTrialWall: trial_wall_ms = chosen.rate ? null : DEFAULT_WALL_MS } = chosen;
  const setup: SweepSetup = { questions, cells, baselines, repeats, seed, scoring, concurrency, trial_wall_ms };
  if (trialCount(setup) > MAX_TRIALS)
    throw new UsageError(
      `That is ${trialCount(setup)} runs, and the most is ${MAX_TRIALS}. Use --limit, or vary less.`,
    );

  const spec: TurnSpec = { ...common, ...modelSettingsOf(chosen), limits: limitsOf(chosen), rates: chosen.rate };
  spec.own_worker = ownWorkerFor(cells.flatMap(({ template }) => template.faults));
  const models = cells.flatMap(({ template }) => template.agents.map(({ model }) => model));
  spec.ignored_settings = checkModelSettings(session, spec, { ...study.options, ...given(options) }, models);
  if (scoring.by === "judge")
    await checkModel(session.home, session.environment().settings, { ...spec, model: scoring.model });
  return { setup, spec };
}

/** The `[fleet]` table. Its time limit is for one fleet, and its options are left to the strategy that they are for. */
function savedFor({ home }: Session): Fields {
  const { maxWall, options: _, ...saved } = loadConfig(home).fleet ?? {};
  const fields = Object.entries(given({ ...saved, maxTrialWall: maxWall && `${maxWall}ms` }));
  // A cap that was saved as `auto` has been read as null.
  return Object.fromEntries(fields.map(([name, value]) => [name, value ?? "auto"]));
}

function readStudy(path: string): { questions: string; options: Fields } {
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
  const faultSets = (chosen.varyFault ?? ["none"]).map((set) => [set].flat().filter((fault) => fault !== "none"));
  const size = strategies.length * fleets.length * drops.length * faultSets.length;
  if (size > MAX_CELLS) throw new UsageError(`That is ${size} cells, and the most is ${MAX_CELLS}.`);
  const keys = distinct(strategies).flatMap((strategy) =>
    distinct(fleets).flatMap((fleet) =>
      distinct(faultSets).flatMap((set) =>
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
    const fleet = String(cell.template.agents[0]?.label);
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

function distinct<T>(values: readonly T[]): T[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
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
