import type { Redone, Undone } from "../../lib/client/index.js";
import { listPaths } from "../../lib/client/undo.js";

/** What an undo or a redo did not do, a sentence for each reason. */
export function leftLines({ skipped, kept = [], lost = [] }: Redone & Partial<Undone>): string[] {
  const reasons: Array<[string, string[]]> = [
    ["Left as they are, because someone else has changed them", skipped],
    ["Kept, because they may be the only copy of what they hold", kept],
    ["Not restored, because no checkpoint holds what the run overwrote or deleted there", lost],
  ];
  return reasons.flatMap(([reason, paths]) => (paths.length > 0 ? `${reason}: ${listPaths(paths)}` : []));
}
