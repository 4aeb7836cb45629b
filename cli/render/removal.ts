import { plural, printable } from "#engine";
import type { Removal } from "../../lib/client/index.js";

export function removalLines({ removed, leftovers, kept_reasons, kept_branches, freed_bytes }: Removal): string {
  const what =
    plural(removed.length, "run") + (leftovers.length > 0 ? ` and ${plural(leftovers.length, "leftover")}` : "");
  const lines = [
    ...removed,
    ...leftovers,
    ...Object.entries(kept_reasons).map(
      ([folder, reason]) =>
        `${freed_bytes === null ? "Would keep" : "Kept"} ${folder}, which may hold work that exists nowhere else: ${reason}`,
    ),
    ...kept_branches.map(
      (branch) => `Kept ${branch.startsWith("refs/") ? "" : "the branch "}${branch}, which is not merged.`,
    ),
    freed_bytes === null ? `Would remove ${what}.` : `Removed ${what}, and freed ${(freed_bytes / 1e6).toFixed(2)} MB.`,
  ];
  return printable(lines.join("\n"));
}
