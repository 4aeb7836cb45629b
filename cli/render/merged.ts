import { firstFew, plural } from "#engine";
import type { Merged } from "../../lib/client/index.js";

const MAX_TASKS_NAMED = 20;

/** What a merge did, and then what the branch lacks, if anything. */
export function mergedLines(merged: Merged): string[] {
  const left = merged.unmerged_tasks.map(({ id, state }) => `${id} (${state})`);
  const lacks = `The branch lacks ${plural(left.length, "task")}: ${firstFew(left, MAX_TASKS_NAMED, ", ")}.`;
  return [outcomeLine(merged), ...(left.length > 0 ? [lacks] : [])];
}

function outcomeLine({ outcome, branch, into, commit, pull_request }: Merged): string {
  if (pull_request) return pull_request;
  if (outcome === "up_to_date") return `Nothing to merge: all that is on ${branch} is already merged into ${into}.`;
  const how = outcome === "fast_forward" ? "by a fast-forward to" : "with the merge commit";
  return `Merged ${branch} into ${into}, ${how} ${commit.slice(0, 7)}.`;
}
