import { basename, resolve } from "node:path";
import type { Run, RunChanges, RunEvent, RunView } from "#engine";
import { OutlastError, oneLine, plainCause, plural, UsageError } from "#engine";
import { resolveRun } from "../../../client/resolve.js";
import type { Runs } from "../../../client/runs.js";
import type { Session } from "../../../client/session.js";
import { startExperiment } from "../../fleet/client/experiment.js";
import type { Ledger } from "../ledger.js";
import type { TrialView } from "../model.js";
import type { ExtendOptions, RescoreOptions, SweepOptions } from "../options.js";
import { ledgerOf, rescoredBy } from "../queries/ledger.js";
import { keyOfCell } from "../summary.js";
import { inputsOf, trialCount } from "../trials.js";
import { addExtension } from "./add-extension.js";
import type { PlannedSweep } from "./design.js";
import { estimateSweep, type SweepEstimate } from "./estimate.js";

/** Starts sweeps and reads their trials. Once started, a sweep is a run like any other. */
export class Sweeps {
  constructor(
    private readonly session: Session,
    private readonly runs: Runs,
  ) {}

  /**
   * `file` has the questions or the tasks, or is a study in YAML, which `options` are laid over. The whole sweep is checked before
   * anything runs. With the `id` of the same sweep, it starts nothing.
   */
  async start(file: string, options: SweepOptions = {}): Promise<RunView> {
    // Planning reports a file that cannot be read.
    const { subjectOf } = await import("./plan.js");
    const subject = await subjectOf(resolve(this.session.cwd, file), options).catch(() => "");
    return startExperiment(this.session, { kind: "sweep", subject, options }, async (request) => {
      const { setup, spec, blobs } = await planned(this.session, file, options);
      const title = oneLine(`Sweep of ${basename(file)}: ${plural(trialCount(setup), "run")}`, 120);
      return { kind: "sweep", title, spec, setup: { ...setup, request }, blobs };
    });
  }

  /**
   * Adds to a sweep that is not running, and carries on with it. The values of an axis, and the questions of `file`, join
   * those that it has. `repeats` and `limit` are its new totals.
   */
  async extend(name: string, { file, ...options }: ExtendOptions = {}): Promise<RunView> {
    const { run, ledger } = await this.find(name);
    const { setup, extensions } = ledger;
    const extension = await plannedExtension(this.session, run, ledger, file, options);
    const { maxCost, maxTokens, maxWall } = options;
    if (extension.setup === setup) {
      this.session.notice(`Sweep ${run.id} has all of that already.`);
      if (run.status === "completed") return this.runs.get(run.id);
    } else await addExtension(this.session, run, extensions, extension);
    return this.runs.resume(run.id, { maxCost, maxTokens, maxWall });
  }

  /**
   * Starts a sweep that gives another's answers to a new scorer. No member is called, and the other sweep stays as it
   * is. Only a judge costs anything.
   */
  async rescore(name: string, options: RescoreOptions = {}): Promise<RunView> {
    const { run, ledger } = await this.find(name);
    const { rescores } = ledger.setup;
    const { id: subject } = rescores ? await rescoredBy(await this.session.store(), run, rescores) : run;
    return startExperiment(this.session, { kind: "sweep", subject, options }, async (request) => {
      const { planRescore } = await import("./rescore.js");
      const { setup, spec } = await planRescore(this.session, await this.find(subject), options);
      return { kind: "sweep", title: oneLine(`Rescore of ${subject}`, 120), spec, setup: { ...setup, request } };
    });
  }

  /** Checks all that `start` would, and starts nothing. */
  async estimate(file: string, options: SweepOptions = {}): Promise<SweepEstimate> {
    const { setup } = await planned(this.session, file, options);
    return estimateSweep(this.session.home, setup);
  }

  /** Checks all that `extend` would, and counts only the runs that it would add. */
  async estimateExtension(name: string, { file, ...options }: ExtendOptions = {}): Promise<SweepEstimate> {
    const { run, ledger } = await this.find(name);
    const { setup } = await plannedExtension(this.session, run, ledger, file, options);
    const { cells, baselines } = ledger.view();
    return estimateSweep(this.session.home, setup, trialCount(ledger.setup), [...cells, ...baselines]);
  }

  /** Those scored so far, in the sweep's order. A retried trial is there once, as it last went. */
  async trials(name: string): Promise<TrialView[]> {
    const { ledger } = await this.find(name);
    return ledger.trials().map((trial) => {
      const { cell, asked } = inputsOf(ledger.setup, trial.trial);
      const { question: question_text, answer: expected, id: question_id = null, category = null } = asked;
      return { ...trial, ...keyOfCell(cell), question_text, expected, question_id, category };
    });
  }

  /** Resumes a sweep, even a completed one, and runs its errored trials again with the same seeds. */
  async retry(name: string, changes: RunChanges = {}): Promise<RunView> {
    const { run, ledger } = await this.find(name);
    const { errored, scored, total } = ledger.view().progress;
    if (errored === 0 && scored === total && run.status === "completed")
      throw new OutlastError(`No run of sweep ${run.id} errored, so there is nothing to retry.`);

    const unfinished: RunEvent = { type: "halted", status: "paused", why: plainCause("It has runs to retry.", run.id) };
    await (await this.session.store()).journal.decide(run.id, ({ status }) => [
      { type: "errored_reopened" },
      ...(status === "completed" ? [unfinished] : []),
    ]);
    return this.runs.resume(run.id, changes);
  }

  private async find(name: string): Promise<{ run: Run; ledger: Ledger }> {
    const run = await resolveRun(this.session, name);
    if (run.kind !== "sweep") throw new UsageError(`Run ${run.id} is not a sweep.`);
    return { run, ledger: await ledgerOf(await this.session.store(), run) };
  }
}

async function planned(session: Session, file: string, options: SweepOptions): Promise<PlannedSweep> {
  return (await import("./plan.js")).planSweep(session, file, options);
}

async function plannedExtension(
  session: Session,
  run: Run,
  { setup }: Ledger,
  file: string | undefined,
  options: SweepOptions,
): Promise<PlannedSweep> {
  return (await import("./extend.js")).planExtension(session, { run, setup }, file, options);
}
