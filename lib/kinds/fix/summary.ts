// What a scan says of its own fixes. Their findings have been announced, so only their places are given.
import { oneLine } from "#engine";
import type { Finding } from "../scan/model.js";
import type { FindingFix } from "./model.js";

const MAX_LISTED = 50;
const MAX_CAUSE_LENGTH = 300;

/** The findings whose fix this scan made, tried or had to leave, or is the first to announce. */
function fixedBy(scan: string, findings: readonly Finding[]): Array<Finding & { fix: FindingFix }> {
  return findings.flatMap(({ fix, ...finding }) =>
    fix && (fix.new || `${fix.run}/`.startsWith(`${scan}/`)) ? { ...finding, fix } : [],
  );
}

export function fixesSummary(scan: string, findings: readonly Finding[]): string[] {
  const own = fixedBy(scan, findings);
  const section = (title: string, proved: boolean, say: (fix: FindingFix) => string): string[] => {
    const lines = own
      .filter(({ fix }) => fix.proved === proved)
      .map(({ path, line, fingerprint, fix }) => `${oneLine(path, 200)}:${line} [${fingerprint}] ${say(fix)}`);
    const more = lines.length > MAX_LISTED ? [`… and ${lines.length - MAX_LISTED} more.`] : [];
    return lines.length > 0 ? [[title, ...lines.slice(0, MAX_LISTED), ...more].join("\n  ")] : [];
  };
  return [
    ...section(
      "Proved fixes:",
      true,
      ({ branch, run }) => `is on ${branch}. To read it: \`outlast diff ${run}\`. To take it: \`outlast merge ${run}\``,
    ),
    ...section("Not fixed:", false, ({ cause = "" }) => oneLine(cause, MAX_CAUSE_LENGTH)),
  ];
}
