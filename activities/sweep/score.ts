import type { Run, TurnSpec } from "#engine";
import { answerText, causeText, hasEnded, keptTotal, oneLine, plainCause, settingsIn } from "#engine";
import { victimsOf } from "../../lib/kinds/fleet/faults.js";
import type { Outcome } from "../../lib/kinds/fleet/model.js";
import { faultsFiredIn, fleetState } from "../../lib/kinds/fleet/queries/state.js";
import { judgeName, type Try } from "../../lib/kinds/sweep/ledger.js";
import type { SweepSetup, Trial } from "../../lib/kinds/sweep/model.js";
import { isRight, JUDGE_SYSTEM, judgement, judgeTask } from "../../lib/kinds/sweep/scoring.js";
import { fleetOf, inputsOf } from "../../lib/kinds/sweep/trials.js";
import type { Store } from "../../lib/store/store.js";
import type { Attempt } from "../runtime/attempt.js";
import { type Spawned, spawn } from "../runtime/children.js";
import { wasCutOff } from "../turn/cut-off.js";
import { scoreByCommand } from "./command-scorer.js";

type Grading = Pick<Trial, "grade" | "cause">;

const JUDGE_STEPS = 3;
export const MAX_CAUSE_LENGTH = 300;

/** Journals the trial's score, or else gives the fleet or the judge that it still waits for. */
export async function score(attempt: Attempt, setup: SweepSetup, tried: Try): Promise<Spawned> {
  const { store, run } = attempt;
  const fleet = await store.runs.get(`${run.id}/${tried.name}`, "fleet");
  if (!hasEnded(fleet)) return { children: [fleet], start: [] };

  const graded = await gradingOf(attempt, setup, tried, fleet);
  if ("children" in graded) return graded;
  return saveScore(attempt, tried, await trialOf(store, setup, tried.trial, fleet, graded.grading), graded.last);
}

/** `last` is the run that the grade came from. If a stop of the sweep cut that short, the trial is run afresh. */
export async function saveScore({ store, run }: Attempt, tried: Try, scored: Trial, last?: Run): Promise<Spawned> {
  const { trial, name: key } = tried;
  const isVoid = tried.interrupted && last?.status === "stopped";
  await store.journal.inTree({ run: run.id }, async (writer) => {
    // A fleet at its time limit leaves its agents paused, and a resume of the sweep must not wake them.
    await writer.stopBelow(`${run.id}/${key}`, plainCause("Its trial is over."));
    const sweep = await writer.runs.get(run.id);
    // A stop that came after the ledger was read may be why this run ended.
    if (sweep.stopping || sweep.resumed_at !== run.resumed_at) return;
    await writer.append(sweep, isVoid ? { type: "trial_voided", key, trial } : { type: "trial_scored", key, scored });
  });
  return { children: [], start: [] };
}

/** The grade of a fleet that has ended, with the run that it came from, or else the judge that it waits for. */
export async function gradingOf(
  attempt: Attempt,
  setup: SweepSetup,
  tried: Try,
  fleet: Run<"fleet">,
): Promise<{ grading: Grading; last: Run } | Spawned> {
  const { store, run } = attempt;
  const { scoring } = setup;
  const { asked } = inputsOf(setup, tried.trial);
  const outcome = fleet.result?.outcome;
  const graded = ({ grade, cause }: Grading, last: Run = fleet): { grading: Grading; last: Run } => ({
    grading: { grade, cause: cause && oneLine(cause, MAX_CAUSE_LENGTH) },
    last,
  });
  const unanswered = await withoutAnswer(attempt, fleet, outcome);
  if (unanswered) return graded(unanswered);
  if (scoring.by === "command")
    return graded(await scoreByCommand(attempt, scoring.command, asked, String(fleet.answer)));
  if (scoring.by !== "judge") {
    const answer = { value: outcome?.answer ?? "", unit: outcome?.unit ?? undefined };
    return graded({ grade: isRight(answer, asked, scoring) ? "right" : "wrong" });
  }
  const name = judgeName(tried);
  const task = judgeTask(asked, String(fleet.answer));
  const judging = await spawn(store, run.id, name, async () => [{ name, task, spec: judgeSpec(run, scoring.model) }]);
  const [judge] = judging.children;
  return judge && hasEnded(judge) ? graded(judgeGrade(judge), judge) : judging;
}

/** The grade of a fleet whose answer is missing or cannot be counted. */
async function withoutAnswer(attempt: Attempt, fleet: Run, outcome: Outcome | undefined): Promise<Grading | undefined> {
  if (fleet.status === "limit") return { grade: "errored", cause: "It ran out of time (--max-trial-wall)." };
  if (!outcome || outcome.status === "error") return { grade: "errored", cause: causeText(fleet.why) || undefined };
  for (const seat of await attempt.store.runs.below(fleet.id, ["failed"])) {
    if (await wasCutOff(attempt, seat)) return { grade: "errored", cause: causeText(seat.why) };
  }
  return outcome.status === "committed" ? undefined : { grade: "undecided", cause: String(outcome.detail.reason) };
}

function judgeSpec({ spec }: Run, model: string): TurnSpec {
  const limits = { max_steps: JUDGE_STEPS };
  // The settings under test are the members'. With them, the judge would differ between the sweeps that are compared.
  const unset = { ...settingsIn({}), ignored_settings: undefined, context: undefined, notify: undefined };
  return { ...spec, model, system: JUDGE_SYSTEM, tools: [], web: false, limits, ...unset };
}

function judgeGrade({ answer, why }: Run): Grading {
  if (answer === null) return { grade: "errored", cause: `The judge gave no verdict. ${causeText(why)}` };
  const verdict = judgement(answer);
  if (verdict !== undefined) return { grade: verdict ? "right" : "wrong" };
  return { grade: "errored", cause: `The judge said neither CORRECT nor INCORRECT, but: ${answer}` };
}

async function trialOf(
  store: Store,
  setup: SweepSetup,
  trial: number,
  fleet: Run<"fleet">,
  grading: Grading,
): Promise<Trial> {
  const { cell, question, repeat } = inputsOf(setup, trial);
  const { seed, faults, agents } = fleetOf(setup, trial);
  const state = await fleetState(store, fleet);
  const ids = agents.map(({ id }) => id);
  const usage = keptTotal(fleet);
  return {
    trial,
    cell: cell.cell,
    question,
    repeat,
    run: fleet.id,
    seed,
    victims: victimsOf(faults, ids),
    dropped: state.agents.flatMap(({ id, alive }) => (alive ? [] : id)),
    faults_fired: (await faultsFiredIn(store, fleet, state)) ?? undefined,
    tie: fleet.result?.outcome?.detail.tie === true,
    grade: grading.grade,
    answer: fleet.answer,
    answers: ids.map((id) => {
      const said = state.seats.findLast(({ submission }) => submission?.agent === id && submission.value)?.submission;
      return said ? answerText(said) : null;
    }),
    cause: grading.cause,
    cost_usd: usage.cost_usd,
    tokens: usage.input_tokens + usage.output_tokens,
    rounds: (await store.journal.all(fleet.id, "round_started")).length,
    ms: fleet.active_ms,
  };
}
