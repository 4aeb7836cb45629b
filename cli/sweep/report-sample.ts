import { groupBy } from "#engine";
import type { TrialView } from "../../lib/kinds/sweep/model.js";

/**
 * Orders trials so that any first few are a fair sample. Cells take turns, and within a cell so do grades and then
 * categories. So a rare failure comes early among thousands of successes, and room that one cell leaves goes to the rest.
 */
export function inFairOrder(trials: readonly TrialView[]): TrialView[] {
  return interleaved(trials, ["cell", "grade", "category"]);
}

function interleaved(trials: readonly TrialView[], [key, ...inner]: Array<keyof TrialView>): TrialView[] {
  if (!key) return [...trials];
  return [...groupBy(trials, (trial) => trial[key]).values()]
    .flatMap((group) => interleaved(group, inner).map((trial, rank) => ({ trial, rank })))
    .sort((a, b) => a.rank - b.rank)
    .map(({ trial }) => trial);
}
