// Plans a sweep again with more in it. All that it had keeps its place, so no trial is run twice.
import { isDeepStrictEqual } from "node:util";
import { type Fields, given, groupBy, parseOptions, type Run, UsageError } from "#engine";
import type { Session } from "../../../client/session.js";
import { flagOf } from "../../fleet/client/experiment.js";
import { DEFAULT_FLEET, DEFAULT_STRATEGY } from "../../fleet/client/fleets.js";
import { recordedColumn } from "../../fleet/members.js";
import { type Cell, OWN_LOOP, type SweepQuestion, type SweepSetup } from "../model.js";
import { type SweepOptions, sweepOptionsSchema } from "../options.js";
import { chooseRules } from "../scoring.js";
import { sizeOf, trialCount } from "../trials.js";
import { distinct, type PlannedSweep, requireFewCells } from "./design.js";
import { planDesign, readStudy, requireFewTrials } from "./plan.js";

/** Their values are added to those that the sweep has. */
const AXES = ["strategy", "fleet", "drop", "varyFault", "model", "harness"] as const;
/** These may be given anew. Any other would make the new trials unlike the old. */
const FREE = ["repeats", "limit", "concurrency", "maxCost", "maxTokens", "maxWall", "notify"];
const COLUMNS = ["questionColumn", "answerColumn", "choicesColumn"];

/** Without `file`, the questions stay as they are, unless a new `limit` or member needs their file to be read again. */
export async function planExtension(
  session: Session,
  { run, setup: old }: { run: Run; setup: SweepSetup },
  file: string | undefined,
  options: SweepOptions,
): Promise<PlannedSweep> {
  if (old.rescores) throw new UsageError(`Sweep ${run.id} only scores ${old.rescores} again. Extend that one.`);
  if (!old.asked)
    throw new UsageError(`Sweep ${run.id} is from a release that did not keep its options, so it cannot be extended.`);
  const study = file === undefined ? undefined : readStudy(session, file);
  const typed = { ...given(study?.options ?? {}), ...given(options) };
  const before: Fields = { ...old.asked.options, seed: old.seed, repeats: old.repeats };
  const merged = mergeOptions(run, old, { ...before, ...(study && { limit: undefined }) }, typed);
  const chosen = parseOptions(sweepOptionsSchema, merged);
  const { repeats = old.repeats, concurrency = old.concurrency } = chosen;
  if (repeats < old.repeats)
    throw new UsageError(`Sweep ${run.id} has ${old.repeats} repeats. --repeats is how many it should have in all.`);

  const source = study?.questions ?? old.asked.source;
  const rereads = study || typed.limit !== undefined || /recorded@/i.test(String(typed.fleet));
  const design = await planDesign(session, source, chosen, typed, rereads ? undefined : old);
  if ((design.scoring.by === "tests") !== (old.scoring.by === "tests"))
    throw new UsageError("A sweep has either questions or coding tasks, and not both.");

  if (columnsOf(design).length > columnsOf(old).length) requireReread(old.questions, design.questions, source);
  const { questions, scoring } = withRules(
    old,
    rereads ? joinQuestions(old.questions, design.questions) : old.questions,
  );
  const setup: SweepSetup = {
    ...old,
    ...joinCells(old, design),
    ...{ questions, scoring, repeats, concurrency },
    asked: { source, options: given({ ...merged, notify: undefined }) },
    earlier: [...(old.earlier ?? []), sizeOf(old)],
  };
  requireFewCells(setup.cells.length);
  requireFewTrials(setup);
  const isNew = trialCount(setup) > trialCount(old) || concurrency !== old.concurrency || typed.notify !== undefined;
  return { setup: isNew ? setup : old, spec: design.spec, blobs: design.blobs };
}

function mergeOptions({ id }: Run, old: SweepSetup, before: Fields, typed: Fields): Fields {
  const [was, now] = [before, typed].map((options): Fields => parseOptions(sweepOptionsSchema, given(options)));
  const changed = Object.keys(now ?? {}).filter(
    (name) => ![...AXES, ...FREE, ...COLUMNS].includes(name) && !isDeepStrictEqual(now?.[name], was?.[name]),
  );
  if (changed.length > 0)
    throw new UsageError(
      `The runs of sweep ${id} must all be alike, so --extend cannot change ${changed.map(flagOf).join(", ")}.`,
    );
  const defaults: Fields = {
    ...{ strategy: DEFAULT_STRATEGY, fleet: DEFAULT_FLEET, drop: 0, varyFault: "none" },
    ...{ model: old.cells[0]?.model, harness: OWN_LOOP },
  };
  const added = AXES.filter((axis) => typed[axis] !== undefined).map((axis) => [
    axis,
    distinct([before[axis] ?? defaults[axis], typed[axis]].flat()),
  ]);
  // The default model may have changed since.
  const pinned = old.scoring.by === "tests" && !before.harness && { model: before.model ?? defaults.model };
  return given({ ...before, ...pinned, ...typed, ...Object.fromEntries(added) });
}

/** A question is known by its text, and a task by its name. One that is asked twice stays two. */
function keyed(questions: readonly SweepQuestion[]): Map<string, SweepQuestion> {
  const seen = new Map<string, number>();
  return new Map(
    questions.map((asked) => {
      const key = JSON.stringify(asked.task ? asked.id : [asked.question, asked.choices]);
      seen.set(key, (seen.get(key) ?? 0) + 1);
      return [`${key} ${seen.get(key)}`, asked];
    }),
  );
}

function columnsOf({ cells }: Pick<SweepSetup, "cells">): string[] {
  return distinct(
    cells.flatMap(({ template }) => template?.agents.flatMap((agent) => recordedColumn(agent) ?? []) ?? []),
  );
}

/** Otherwise a new recorded member would seem to have no answer to the others. */
function requireReread(old: readonly SweepQuestion[], read: readonly SweepQuestion[], source: string): void {
  const found = keyed(read);
  const missing = [...keyed(old).keys()].filter((key) => !found.has(key));
  if (missing.length > 0)
    throw new UsageError(
      `A new recorded member needs every question of the sweep, and what was read of ${source} lacks ${missing.length}. Give a file that has them all.`,
    );
}

/** Under `auto` the old questions keep their rules, and the new ones are given their own. */
function withRules(old: SweepSetup, joined: SweepQuestion[]): Pick<SweepSetup, "questions" | "scoring"> {
  const { scoring } = old;
  const added = joined.slice(old.questions.length);
  if (!("auto" in scoring) || added.length === 0) return { questions: joined, scoring };
  const chosen = chooseRules(added.map(({ rule: _, ...asked }) => asked));
  const ruled = chosen.questions.map((asked) => ({ ...asked, rule: asked.rule ?? chosen.scoring.by }));
  const questions = [...joined.slice(0, old.questions.length), ...ruled];
  const counts = [...groupBy(questions, ({ rule }) => rule ?? scoring.by)].map(([rule, { length }]) => [rule, length]);
  return { questions, scoring: { ...scoring, rules: counts.length > 1 ? Object.fromEntries(counts) : undefined } };
}

function joinQuestions(old: readonly SweepQuestion[], read: readonly SweepQuestion[]): SweepQuestion[] {
  const joined = keyed(old);
  for (const [key, asked] of keyed(read)) {
    const known = joined.get(key);
    const substance = ({ question, answer, also, task }: SweepQuestion): string =>
      JSON.stringify([question, answer, also, task?.files, task?.tests]);
    if (known && substance(known) !== substance(asked))
      throw new UsageError(
        `${asked.task ? `The task ${asked.id}` : `The answer to question ${[...joined.keys()].indexOf(key) + 1}`} has changed since the sweep began. Put it back, or start a new sweep.`,
      );
    const recorded = (known?.recorded ?? asked.recorded) && { ...asked.recorded, ...known?.recorded };
    joined.set(key, { ...(known ?? asked), recorded });
  }
  return [...joined.values()];
}

/** The old cells stay as they are. A new one takes the next number. */
function joinCells(
  old: SweepSetup,
  planned: Pick<SweepSetup, "cells" | "baselines">,
): Pick<SweepSetup, "cells" | "baselines"> {
  const keyOf = ({ strategy, fleet, model, drop, faults, fork_at }: Cell): string =>
    JSON.stringify([strategy, model ?? fleet, drop, faults, fork_at]);
  const ids = new Map<string | undefined, string>();
  const join = (prefix: string, known: Cell[], wanted: Cell[]): Cell[] => {
    const cells = [...known];
    for (const cell of wanted) {
      const id = cells.find((other) => keyOf(other) === keyOf(cell))?.cell;
      ids.set(cell.cell, id ?? `${prefix}${cells.length + 1}`);
      const links = { baseline: ids.get(cell.baseline), forks: ids.get(cell.forks) };
      if (!id) cells.push({ ...cell, cell: String(ids.get(cell.cell)), ...links });
    }
    return cells;
  };
  const baselines = join("b", old.baselines, planned.baselines);
  return { baselines, cells: join("c", old.cells, planned.cells) };
}
