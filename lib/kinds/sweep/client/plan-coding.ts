// Plans a sweep over a folder of coding tasks.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { Fields, TurnSpec, Variables } from "#engine";
import { firstFew, harnessOf, isWithin, limitsOf, parseHarnessModel, redactor, UsageError, webAccess } from "#engine";
import { checkFaults } from "../../../client/faults.js";
import { backendsFor, modelOn } from "../../../client/harnesses.js";
import { checkModelSettings, modelSettingsOf } from "../../../client/model-settings.js";
import type { Session } from "../../../client/session.js";
import { checkModel, checkSandbox, exactModel, sandboxMode } from "../../../client/spec.js";
import { gitSync, line } from "../../../system/git.js";
import { isFolder } from "../../../system/home.js";
import { AGENT, ownLoopLimits } from "../../trial/model.js";
import { planTurnFaults } from "../../turn/faults.js";
import { type Cell, OWN_LOOP, type SweepQuestion, type SweepSetup } from "../model.js";
import type { SweepConfig } from "../options.js";
import { type Design, distinct, faultSetsOf, requireFewCells } from "./design.js";
import { readTasks } from "./tasks.js";

export async function planCoding(
  session: Session,
  folder: string,
  chosen: SweepConfig,
  typed: Fields,
  known?: SweepSetup,
): Promise<Design> {
  const { settings, shell } = session.environment();
  const { tasks, blobs, withImages } = known
    ? { tasks: known.questions, blobs: new Map<string, string>(), withImages: [] }
    : await readTasks(folder, chosen.limit);
  const cells = planCells(session, chosen);
  const models = distinct(cells.map(({ model }) => String(model)));
  const spec: TurnSpec = {
    model: String(models[0]),
    cwd: session.cwd,
    backends: backendsFor(session, models),
    roots: [],
    hidden: known ? [] : pathsToHide(shell, folder, tasks),
    read_outside: false,
    approve: "auto",
    unattended: true,
    no_questions: true,
    allow: [],
    sandbox: sandboxMode(session, settings, { sandbox: chosen.sandbox }),
    hosts: chosen.allowHost ?? [],
    ...(chosen.web === undefined ? {} : webAccess(session.preferred(settings), chosen.web)),
    limits: limitsOf(chosen),
    ...modelSettingsOf(chosen),
    context: chosen.context,
    notify: chosen.notify,
  };
  for (const model of models) {
    const max_steps = harnessOf({ model }) ? chosen.maxTrialSteps : undefined;
    await checkModel(session, settings, {
      ...spec,
      model,
      roots: [folder],
      limits: { ...spec.limits, max_steps },
    });
  }
  for (const { model, faults, fork_at } of cells) {
    const own = { model: String(model), roots: [folder], faults: planTurnFaults(faults, 0, { afterStep: fork_at }) };
    await checkFaults(session, { ...spec, ...ownLoopLimits(spec), ...own }, undefined, `sweep/trial/${AGENT}`);
  }
  spec.ignored_settings = checkModelSettings(session, spec, typed, models);
  await checkSandbox(session, { ...spec, roots: [folder] }, { hasGate: true });

  if (withImages.length > 0)
    session.notice(`No image is built, so these tasks get this machine's programs: ${firstFew(withImages, 5, ", ")}.`);
  if (spec.sandbox === "process" || models.some((model) => harnessOf({ model })))
    session.notice(`Outlast does not confine every agent here, so one that looks can find the tests in ${folder}.`);
  const redact = redactor(settings);
  const questions = tasks.map((task) => ({ ...task, question: redact(task.question.toWellFormed()) }));
  return { questions, cells, baselines: [], scoring: { by: "tests" }, spec, blobs: [...blobs.values()] };
}

/** Wherever the tests can be read: a task may be a link to a folder elsewhere, and a repository has them in its history. */
function pathsToHide(env: Variables, folder: string, tasks: readonly SweepQuestion[]): string[] {
  const linked = tasks.flatMap(({ id }) => ["", "tests", "solution"].map((part) => join(folder, String(id), part)));
  const real = distinct([folder, ...linked].filter(isFolder).map((path) => realpathSync.native(path)));
  const folders = real.filter((path) => !real.some((other) => other !== path && isWithin(other, path)));
  const repositories = folders.flatMap((path) => {
    const found = gitSync(env, path, ["rev-parse", "--path-format=absolute", "--git-common-dir"]);
    return found ? line(found) : [];
  });
  return distinct([...folders, ...repositories]);
}

function planCells(session: Session, chosen: SweepConfig): Cell[] {
  const { model: typedModels = [""], harness: harnesses = [OWN_LOOP], faults: common = [], forkAt } = chosen;
  const sets = faultSetsOf(chosen);
  const injected = sets.filter((set) => set.length > 0);
  if (forkAt && (common.length > 0 || injected.length === 0))
    throw new UsageError("--fork-at compares clean runs with their forks. Name the forks' faults with --vary-fault.");
  const conditions: Array<Pick<Cell, "faults" | "fork_at">> = forkAt
    ? [{ faults: [] }, ...injected.flatMap((faults) => distinct(forkAt).map((fork_at) => ({ faults, fork_at })))]
    : sets.map((set) => ({ faults: [...common, ...set] }));
  requireFewCells(harnesses.length * typedModels.length * conditions.length);

  const agents = harnesses.flatMap((harness) =>
    typedModels.map((typed) => {
      const named = harness === OWN_LOOP ? typed : modelOn(harness, typed);
      const { name: model } = exactModel(session, session.environment().settings, named);
      const on = parseHarnessModel(model);
      const fleet = harness === OWN_LOOP && !on ? typed || model : typed.replace(/^harness\/[^/]+\/?/, "") || "default";
      return { strategy: on?.harness ?? OWN_LOOP, fleet, drop: 0, model, harness: on?.harness ?? OWN_LOOP };
    }),
  );
  const unique = agents.filter(({ model }, index) => agents.findIndex((other) => other.model === model) === index);
  return unique.flatMap((agent, row) =>
    conditions.map((condition, column): Cell => {
      const first = row * conditions.length + 1;
      const forks = condition.fork_at === undefined ? undefined : `c${first}`;
      return { cell: `c${first + column}`, ...agent, ...condition, forks };
    }),
  );
}
