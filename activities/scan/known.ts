// The earlier findings and the dismissals that a reviewer is shown beside a file.
import type { Excerpt } from "../../lib/kinds/scan/briefs.js";
import {
  codeOfLine,
  dismissalsFor,
  type Followed,
  questionOf,
  type ScanPlan,
  type ScanSetup,
} from "../../lib/kinds/scan/model.js";
import { dismissalsIn } from "../../lib/kinds/scan/queries/findings.js";
import { teamReasons } from "../../lib/kinds/scan/queries/team.js";
import { asDismissal, isLineOf, NO_RULES, withTeamDismissals } from "../../lib/kinds/scan/team.js";
import type { Store } from "../../lib/store/store.js";

interface Known {
  open: Followed[];
  dismissedIn(path: string, lines: readonly string[]): Excerpt["dismissed"];
}

export async function knownFindings(
  store: Store,
  setup: ScanSetup,
  { earlier, team = NO_RULES }: ScanPlan,
): Promise<Known> {
  const dismissed = withTeamDismissals(await dismissalsIn(store, setup.repository), team, earlier);
  const reasonFor = teamReasons(team);
  const isDismissed = (finding: Followed): boolean => dismissed.has(finding.fingerprint) || Boolean(reasonFor(finding));
  const present = earlier.filter(({ deleted }) => !deleted);
  const followed = present.filter(isDismissed).map((finding) => ({ ...finding, reason: reasonFor(finding) }));

  // These were dismissed on another branch, by someone else, or in a scan that keeps no mark.
  const stated = dismissalsFor(dismissed, questionOf(setup)).filter(
    (each) => !earlier.some(({ fingerprint }) => fingerprint === each.fingerprint),
  );
  const byLine = team.dismiss.filter((entry) => !asDismissal(entry));
  const dismissedIn: Known["dismissedIn"] = (path, lines) => {
    const lineWith = (matches: (text: string) => boolean): number => lines.findIndex(matches) + 1;
    const located = [
      ...stated.flatMap((each) =>
        each.path === path ? { ...each, line: lineWith((text) => codeOfLine(text) === each.code) } : [],
      ),
      ...byLine.flatMap(({ id = "", code = "", message = "Any problem on this line.", ...entry }) =>
        entry.path === path
          ? {
              ...entry,
              fingerprint: id,
              path,
              code,
              message,
              line: lineWith((text) => isLineOf({ ...entry, code }, text)),
            }
          : [],
      ),
    ];
    return [...followed.filter((each) => each.path === path), ...located.filter(({ line }) => line > 0)];
  };
  return { open: present.filter((finding) => !isDismissed(finding)), dismissedIn };
}
