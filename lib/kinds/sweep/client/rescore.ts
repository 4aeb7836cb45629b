import { isActive, limitsOf, NO_MODEL, OutlastError, parseOptions, type Run, type TurnSpec, UsageError } from "#engine";
import type { Session } from "../../../client/session.js";
import { checkModel } from "../../../client/spec.js";
import type { Ledger } from "../ledger.js";
import type { SweepSetup } from "../model.js";
import { type RescoreOptions, rescoreOptionsSchema } from "../options.js";
import { planScoring } from "./scorer.js";

/** The other sweep's design, with a new scorer. Its members need no key, since none is called. */
export async function planRescore(
  session: Session,
  { run, ledger }: { run: Run; ledger: Ledger },
  options: RescoreOptions,
): Promise<{ setup: SweepSetup; spec: TurnSpec }> {
  const chosen = parseOptions(rescoreOptionsSchema, options);
  if (ledger.setup.scoring.by === "tests")
    throw new UsageError(`Sweep ${run.id} was scored by its tasks' tests, in folders that have been removed.`);
  if (isActive(run)) throw new OutlastError(`Sweep ${run.id} is still running. Wait for it, or pause it.`);
  if (ledger.trials().length === 0) throw new OutlastError(`Sweep ${run.id} has no answers to score.`);

  const asked = ledger.setup.questions.map(({ rule, ...question }) => question);
  const { scoring, questions } = planScoring(session, `sweep ${run.id}`, asked, chosen);
  const { concurrency = ledger.setup.concurrency, notify } = chosen;
  const model = scoring.by === "judge" ? scoring.model : NO_MODEL;
  const spec: TurnSpec = {
    ...run.spec,
    model,
    cwd: session.cwd,
    backends: undefined,
    limits: limitsOf(chosen),
    notify,
  };
  await checkModel(session, session.environment().settings, spec);
  return { setup: { ...ledger.setup, questions, scoring, concurrency, rescores: run.id }, spec };
}
