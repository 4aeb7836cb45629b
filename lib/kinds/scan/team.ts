// What a team keeps in its repository for scans: paths to ignore, and dismissals with their reasons.
import { z } from "zod";
import { codeOfLine, type Dismissal, type FindingData, isAtLeast, SEVERITIES } from "./model.js";
import { isSameProblem } from "./reconcile.js";

export const TEAM_FILE = ".outlast/scan.toml";
export const REVIEW_FILE = "REVIEW.md";
export const IGNORED_FILE = `${TEAM_FILE} ignores its file.`;
const MAX_REASON_LENGTH = 1000;

const text = z.string().trim().min(1, "must not be empty");
const path = text.refine((typed) => !typed.includes("\\"), "must have forward slashes");

export const reasonSchema = z
  .string("must say why")
  .trim()
  .min(1, "must say why")
  .max(MAX_REASON_LENGTH, "must be at most 1,000 characters");

const dismissalSchema = z
  .strictObject(
    {
      id: text.regex(/^[0-9a-f]{12}$/, "must be the 12 characters of a finding's id").optional(),
      path: path
        .refine((typed) => !typed.includes("*"), "must name one file. Patterns go in ignore")
        .transform((typed) => typed.replace(/^\.?\//, ""))
        .optional(),
      code: text.transform(codeOfLine).optional(),
      severity: z.string().toLowerCase().pipe(z.enum(SEVERITIES)).default("high"),
      message: text.optional(),
      reason: reasonSchema,
    },
    {
      error: (issue) =>
        issue.code === "unrecognized_keys" && issue.keys.includes("ignore")
          ? "ignore must stand above the first [[dismiss]]"
          : undefined,
    },
  )
  .refine(({ id, path, code }) => id ?? (path && code), "needs an id, or a path and the line's code");

export const teamSchema = z.strictObject({
  ignore: z.array(path, 'must be a list, such as ["vendor/", "*.snap"]').default([]),
  dismiss: z.array(dismissalSchema, "must be written as [[dismiss]]").default([]),
});

export type TeamRules = z.output<typeof teamSchema>;
export type TeamDismissal = TeamRules["dismiss"][number];

export const NO_RULES: TeamRules = { ignore: [], dismiss: [] };

/** An entry that says which problem it means covers that one alone, as a dismissal in the store does. */
export function asDismissal({ id, path, code, severity, message, reason }: TeamDismissal): Dismissal | undefined {
  return id && path && code && message
    ? { fingerprint: id, path, line: 1, code, severity, message, reason }
    : undefined;
}

/** An id comes from a line, so in another store it may belong to another problem. Each entry gets one that is its own. */
export function withTeamDismissals(
  own: ReadonlyMap<string, Dismissal | undefined>,
  { dismiss }: TeamRules = NO_RULES,
  known: readonly FindingData[] = [],
): Map<string, Dismissal | undefined> {
  const all = new Map(own);
  for (const [index, entry] of dismiss.entries()) {
    const stated = asDismissal(entry);
    if (!stated) continue;
    const isTaken = all.has(stated.fingerprint) || known.some(({ fingerprint }) => fingerprint === stated.fingerprint);
    const free = isTaken ? `${stated.fingerprint}-${index}` : stated.fingerprint;
    const fingerprint = known.find((finding) => covers(entry, finding))?.fingerprint ?? free;
    all.set(fingerprint, { ...stated, fingerprint });
  }
  return all;
}

/** Only the whole line counts, or a comment that quotes it would hide any other. */
export function isLineOf({ code }: TeamDismissal, line: string): boolean {
  return code?.replace(/\s/g, "") === codeOfLine(line).replace(/\s/g, "");
}

export function covers(entry: TeamDismissal, finding: FindingData): boolean {
  const { id, path, message } = entry;
  const isThere = id === finding.fingerprint || (path === finding.path && isLineOf(entry, finding.code));
  const isSame = !asDismissal(entry) || message === finding.message || isSameProblem(String(message), finding.message);
  return isThere && isSame && isAtLeast(entry, finding.severity);
}
