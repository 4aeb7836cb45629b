import type { EventType, Journaled } from "#engine";
import type { SweepPayloads, SweepSetup, SweepView, Trial } from "./model.js";
import { summarise } from "./summary.js";
import { inputsOf, trialCount } from "./trials.js";

/** One try at a trial. Its run is named `t12`, then `t12.2` and so on, and that run's judge `t12-judge`. */
export interface Try {
  trial: number;
  name: string;
  /** The sweep was stopped while this was open. */
  interrupted?: boolean;
}

const FLEET_NAME = /^t(\d+)(?:\.(\d+))?$/;

export function judgeName({ name }: Try): string {
  return `${name}-judge`;
}

/** The fold of a sweep's journal: which trials are scored, which are open, and which come next. */
export class Ledger {
  seq = 0;
  extensions = 0;
  /** How many coding tasks are known to need work, and the last setup that had no others. */
  checked = 0;
  private lastChecked: SweepSetup | undefined;
  /** The finished checks by key, each with its flaw if it found one. */
  readonly checks = new Map<string, string | undefined>();
  readonly open = new Map<number, Try>();
  private readonly scored = new Map<number, Trial>();
  /** No trial from here on has been tried. */
  private untried = 0;
  /** Forks before `untried` that had to wait. */
  private readonly skipped = new Set<number>();
  private readonly reopened = new Set<number>();
  /** Only of the trials that were tried more than once. */
  private readonly tries = new Map<number, number>();
  private summary: SweepView | undefined;

  constructor(public setup: SweepSetup) {}

  /** Readers may overlap, so an event that was already applied is skipped. */
  apply(event: Journaled): void {
    if (event.seq <= this.seq) return;
    this.seq = event.seq;
    if (event.type === "spawned") this.begin(event.key);
    else if (event.type === "stop_requested") for (const open of this.open.values()) open.interrupted = true;
    else if (event.type === "trial_voided") this.reopen(event.trial);
    else if (event.type === "task_checked") this.checks.set(event.key, event.flaw);
    else if (event.type === "tasks_checked") this.checked = Number(event.key);
    else if (event.type === "sweep_extended") {
      if (this.checked === this.setup.questions.length) this.lastChecked = this.setup;
      this.extensions += 1;
      this.setup = event.setup;
      this.summary = undefined;
    } else if (event.type === "extension_withdrawn") {
      this.setup = this.lastChecked ?? this.setup;
      this.summary = undefined;
    } else if (event.type === "errored_reopened") {
      for (const { trial, grade } of this.trials()) if (grade === "errored") this.reopen(trial);
    } else if (event.type === "trial_scored") {
      this.open.delete(event.scored.trial);
      this.scored.set(event.scored.trial, event.scored);
      this.summary = undefined;
    } else event.type satisfies Exclude<EventType, keyof SweepPayloads>;
  }

  /** The try to begin now, if a slot is free and a trial is left. */
  next(): Try | undefined {
    if (this.open.size >= this.setup.concurrency) return undefined;
    for (const trial of this.reopened)
      if (this.mayBegin(trial)) return { trial, name: `t${trial}.${(this.tries.get(trial) ?? 1) + 1}` };
    for (const trial of this.skipped) if (this.mayBegin(trial)) return { trial, name: `t${trial}` };
    for (let trial = this.untried; trial < trialCount(this.setup); trial++)
      if (this.mayBegin(trial)) return { trial, name: `t${trial}` };
    return undefined;
  }

  /** The clean trial that this one is a fork of, once that is scored. */
  sourceOf(trial: number): Trial | undefined {
    return this.scored.get(inputsOf(this.setup, trial).forks ?? -1);
  }

  /** In the sweep's order, whatever order they ended in. */
  trials(): Trial[] {
    return [...this.scored.values()].sort((a, b) => a.trial - b.trial);
  }

  view(): SweepView {
    this.summary ??= summarise(this.setup, this.trials());
    return this.summary;
  }

  /** The forks of one trial take turns, since each works at that trial's path. */
  private mayBegin(trial: number): boolean {
    const { forks } = inputsOf(this.setup, trial);
    if (forks === undefined) return true;
    return this.scored.has(forks) && ![...this.open.keys()].some((open) => inputsOf(this.setup, open).forks === forks);
  }

  private begin(name: string): void {
    const [, number, tries] = FLEET_NAME.exec(name) ?? [];
    if (number === undefined) return;
    const trial = Number(number);
    this.open.set(trial, { trial, name });
    this.reopened.delete(trial);
    this.skipped.delete(trial);
    for (let passed = this.untried; passed < trial; passed++) this.skipped.add(passed);
    this.untried = Math.max(this.untried, trial + 1);
    if (tries) this.tries.set(trial, Number(tries));
  }

  private reopen(trial: number): void {
    this.open.delete(trial);
    this.scored.delete(trial);
    this.reopened.add(trial);
    this.summary = undefined;
  }
}
