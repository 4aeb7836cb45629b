// A coding sweep's part: it checks the tasks, and makes and scores the trials.
import type { Halt, Journaled, NextStep, Run, RunEvent, TurnSpec } from "#engine";
import {
  addUsage,
  causeText,
  firstFew,
  harnessOf,
  hasEnded,
  keptTotal,
  NO_USAGE,
  oneLine,
  plainCause,
  plural,
} from "#engine";
import { noneOf } from "../../lib/kinds/fleet/faults.js";
import type { Ledger, Try } from "../../lib/kinds/sweep/ledger.js";
import type { SweepQuestion, SweepSetup, TaskFiles, Trial } from "../../lib/kinds/sweep/model.js";
import { inputsOf, seedOf } from "../../lib/kinds/sweep/trials.js";
import {
  AGENT,
  countRepeatedEffects,
  flawOfTests,
  ownLoopLimits,
  type TrialSetup,
} from "../../lib/kinds/trial/model.js";
import { planTurnFaults } from "../../lib/kinds/turn/faults.js";
import { faultsFiredUnder } from "../../lib/kinds/turn/queries/faults.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Store } from "../../lib/store/store.js";
import { type Attempt, halt, isUninterrupted } from "../runtime/attempt.js";
import { type Child, mustWait, type Spawned, spawn } from "../runtime/children.js";
import { trialRoot } from "../trial/folder.js";
import { MAX_CAUSE_LENGTH, saveScore } from "./score.js";

const DEFAULT_TEST_TIMEOUT_MS = 120_000;
const DEFAULT_WALL_MS = 15 * 60_000;
const DEFAULT_STEPS = 100;

type ForkPoint = Journaled<"fork_point">;

/** Runs each task's tests on its untouched files. Undefined once all have failed, as they must before an agent is paid. */
export async function checkTaskTests(attempt: Attempt<"sweep">, ledger: Ledger): Promise<NextStep | undefined> {
  const { store, run, lineage } = attempt;
  const { setup, checked, checks } = ledger;
  if (checked === setup.questions.length) return undefined;
  const working: Spawned[] = [];
  const flaws: string[] = [];
  for (const [index, asked] of [...setup.questions.entries()].slice(checked)) {
    if (working.length >= setup.concurrency) break;
    // A withdrawn extension may have had another task at this index.
    const key = `check${index}-${hashOf(JSON.stringify(asked.task)).slice(0, 6)}`;
    let flaw = checks.get(key);
    if (!checks.has(key)) {
      const check = await checkOf(attempt, setup, key, asked);
      const [child] = check.children;
      if (!child || !hasEnded(child)) {
        working.push(check);
        continue;
      }
      if (child.kind !== "trial" || !child.result) return halt(store, run, uncheckable(run, asked, child));
      flaw = flawOfTests(child.result.test);
      await store.journal.append(run.id, { type: "task_checked", key, flaw });
    }
    if (flaw !== undefined) flaws.push(`${asked.id}: ${flaw}`);
  }
  const children = working.flatMap((check) => check.children);
  if (mustWait(lineage, children)) return { next: "wait", start: working.flatMap(({ start }) => start) };
  if (flaws.length > 0) return refuseTasks(attempt, flaws, checked > 0);
  await store.journal.append(run.id, { type: "tasks_checked", key: String(setup.questions.length) });
  return { next: "continue" };
}

/** An extension that brought them is taken back, so that the sweep can still be finished and extended. */
async function refuseTasks({ store, run }: Attempt, flaws: string[], isExtension: boolean): Promise<NextStep> {
  const advice = isExtension
    ? `Nothing was added. Correct or remove them, and extend the sweep again. \`outlast resume ${run.id}\` finishes it as it was.`
    : "No model was called. Correct or remove them, and start a new sweep.";
  const why = plainCause(
    `${plural(flaws.length, "task")} would measure nothing:\n  ${firstFew(flaws, 20, "\n  ")}\n${advice}`,
  );
  const withdrawn: RunEvent[] = isExtension ? [{ type: "extension_withdrawn" }] : [];
  await store.journal.decide(run.id, (now) =>
    isUninterrupted(now, run) ? [...withdrawn, { type: "halted", status: "failed", why }] : [],
  );
  return { next: "halted" };
}

/** One that came to nothing is made again after a resume. */
async function checkOf(
  { store, run }: Attempt,
  setup: SweepSetup,
  key: string,
  asked: SweepQuestion,
): Promise<Spawned> {
  for (let tries = 1; ; tries++) {
    const name = tries > 1 ? `${key}.${tries}` : key;
    const check = await spawn(store, run.id, name, async () => [
      { ...childOf(run, trialRoot(store.home, run, name), filesOf(setup, asked)), name, task: `Check ${asked.id}` },
    ]);
    const [child] = check.children;
    if (!child || !hasEnded(child) || child.result || child.created_at >= run.resumed_at) return check;
  }
}

function uncheckable({ id }: Run, asked: SweepQuestion, { why }: Run): Halt {
  return { status: "failed", why: plainCause(`The tests of ${asked.id} could not be run. ${causeText(why)}`, id) };
}

function filesOf(setup: SweepSetup, { task }: SweepQuestion): TrialSetup {
  const { files, tests, test_timeout_ms = DEFAULT_TEST_TIMEOUT_MS } = task as TaskFiles;
  return { files, tests, test_timeout_ms: setup.test_timeout_ms ?? test_timeout_ms };
}

function childOf({ spec }: Run, root: string, setup: TrialSetup, model = spec.model): Omit<Child, "task"> {
  return {
    assignment: { kind: "trial", setup },
    spec: { ...spec, model, roots: [root], own_caches: true, limits: {}, notify: undefined },
  };
}

/** The trial's child run. A fork with no point to go on from has none. */
export async function codingTrial({ store, run }: Attempt, ledger: Ledger, { trial, name }: Try): Promise<Child[]> {
  const { setup } = ledger;
  const { cell, asked, forks } = inputsOf(setup, trial);
  const point = await forkPointOf(store, ledger, trial);
  if (forks !== undefined && !point?.files) return [];

  const model = String(cell.model);
  const { trial_wall_ms: wall = asked.task?.wall_ms ?? DEFAULT_WALL_MS, trial_steps: steps = DEFAULT_STEPS } = setup;
  const left = (limit: number | null, used = 0): number | null => limit && Math.max(1, limit - used);
  const forkSteps = setup.cells.flatMap((other) => (other.forks === cell.cell ? (other.fork_at ?? []) : []));
  const spec: Partial<TurnSpec> = {
    limits: { max_wall_ms: left(wall, point?.ms) },
    faults: planTurnFaults(cell.faults, seedOf(setup, trial), { afterStep: cell.fork_at }),
    fork_points: forkSteps.length > 0 ? { run: `${run.id}/${name}/${AGENT}`, steps: forkSteps } : undefined,
  };
  if (!harnessOf({ model })) {
    const limits = { ...spec.limits, max_steps: left(steps, point?.steps) };
    Object.assign(spec, { limits }, ownLoopLimits(run.spec));
  }
  const start = point ? { follows: { run: point.run, seq: point.seq } } : { instruction: asked.question };
  const own = { ...filesOf(setup, asked), ...(point && { files: point.files }), agent: { spec, start } };
  const root = point ? (await store.runs.get(point.run)).spec.roots[0] : trialRoot(store.home, run, name);
  return [{ ...childOf(run, String(root), own, model), name, task: String(asked.id) }];
}

async function forkPointOf(store: Store, ledger: Ledger, trial: number): Promise<ForkPoint | undefined> {
  const clean = ledger.sourceOf(trial);
  if (!clean || clean.grade === "errored") return undefined;
  return store.journal.find(`${clean.run}/${AGENT}`, "fork_point", String(inputsOf(ledger.setup, trial).cell.fork_at));
}

/** Journals the trial's score, or else gives the run that it still waits for. */
export async function scoreCoding(attempt: Attempt, ledger: Ledger, tried: Try): Promise<Spawned> {
  const { store, run } = attempt;
  const child = await store.runs.find(`${run.id}/${tried.name}`);
  if (child && !hasEnded(child)) return { children: [child], start: [] };

  const { trial } = tried;
  const { cell, question, repeat } = inputsOf(ledger.setup, trial);
  const [clean, point] = [ledger.sourceOf(trial), await forkPointOf(store, ledger, trial)];
  const planned = noneOf(planTurnFaults(cell.faults, 0)?.faults ?? []);
  const place = { trial, cell: cell.cell, question, repeat, seed: seedOf(ledger.setup, trial), victims: [] };
  if (child) {
    const measured = await measure(store, child, point);
    const scored = { ...place, ...measured, faults_fired: { ...planned, ...measured.faults_fired } };
    return saveScore(attempt, tried, scored, child);
  }
  const unsaved = point && ({ grade: "errored", cause: `Its folder could not be saved. ${point.problem}` } as const);
  return saveScore(attempt, tried, {
    ...(clean as Trial),
    ...place,
    faults_fired: planned,
    unforked: true,
    ...unsaved,
  });
}

type Measured = Omit<Trial, "trial" | "cell" | "question" | "repeat" | "seed" | "victims">;

/** A fork's figures include those of the steps that it shares, so that they compare with the clean run's. */
async function measure(store: Store, child: Run, point: ForkPoint | undefined): Promise<Measured> {
  const turn = await store.runs.find(`${child.id}/${AGENT}`);
  const test = child.kind === "trial" ? child.result?.test : undefined;
  const usage = addUsage(keptTotal(child), point?.so_far ?? NO_USAGE);
  const ending = turn?.status === "completed" ? "" : `${causeText(turn?.why)} `;
  const failure = test?.timed_out
    ? "The tests timed out."
    : `The tests exit with ${test?.exit_code}. ${lastLines(test?.output ?? "")}`;
  const cause = test ? !test.passed && ending + failure : causeText(child.why);
  return {
    run: child.id,
    grade: test ? (test.passed ? "right" : "wrong") : "errored",
    answer: turn?.answer ? oneLine(turn.answer, MAX_CAUSE_LENGTH) : null,
    cause: cause ? oneLine(cause, 2 * MAX_CAUSE_LENGTH) : undefined,
    timed_out: test?.timed_out || undefined,
    faults_fired: await faultsFiredUnder(store, child),
    steps: child.total_steps + (point?.steps ?? 0),
    repeated_effects: turn && !harnessOf(turn.spec) ? await repeatedEffectsOf(store, turn) : null,
    cost_usd: usage.cost_usd,
    tokens: usage.input_tokens + usage.output_tokens,
    rounds: 0,
    ms: (turn?.active_ms ?? 0) + (point?.ms ?? 0),
  };
}

function lastLines(output: string): string {
  return output.trim().split("\n").slice(-3).join("\n");
}

async function repeatedEffectsOf({ journal }: Store, turn: Run): Promise<number> {
  const events: Journaled[] = [];
  for await (const event of journal.history({ run: turn.id }))
    if (event.type === "reply" || event.type === "files_changed") events.push(event);
  return countRepeatedEffects(events);
}
