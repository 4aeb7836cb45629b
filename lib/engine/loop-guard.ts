import { withoutHandles } from "./handles.js";

const MAX_CYCLE_LENGTH = 4;
const WARN_AT = 4;
const HALT_AT = 8;
/** Calls whose results keep changing may be legitimate polling, so their limit is far higher. */
const HALT_CHANGING_AT = 50;

interface Step {
  calls: string;
  results: string;
}

/** Notices a model that repeats one step, or a short cycle of steps. */
export class LoopGuard {
  private recent: Step[] = [];
  /** For each cycle length, how many steps in a row have equalled the step one cycle earlier. */
  private sameCalls: number[] = [];
  private sameResults: number[] = [];

  observe(made: Step): void {
    const step = { ...made, results: withoutHandles(made.results) };
    const streaks = (counts: number[], same: (earlier: Step) => boolean): number[] =>
      this.recent.map((earlier, index) => (same(earlier) ? (counts[index] ?? 0) + 1 : 0));
    this.sameCalls = streaks(this.sameCalls, ({ calls }) => calls === step.calls);
    this.sameResults = streaks(
      this.sameResults,
      ({ calls, results }) => calls === step.calls && results === step.results,
    );
    this.recent = [step, ...this.recent].slice(0, MAX_CYCLE_LENGTH);
  }

  get status(): "fine" | "warn" | "halt" {
    const rounds = (counts: number[]): number => Math.max(1, ...counts.map((count, index) => count / (index + 1) + 1));
    const stuck = rounds(this.sameResults);
    if (stuck >= HALT_AT || rounds(this.sameCalls) >= HALT_CHANGING_AT) return "halt";
    return stuck === WARN_AT ? "warn" : "fine";
  }
}
