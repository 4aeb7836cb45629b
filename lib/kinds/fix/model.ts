import { clip, type NextStep, oneLine, type Run, type RunRef } from "#engine";
import type { Finding, FindingData } from "../scan/model.js";
import { progressOf, type TaskTerms } from "../task/model.js";

export interface FixSetup extends TaskTerms {
  finding: FindingData;
  /** The scan above it has found the gate green at the base. */
  base_checked?: true;
}

export interface FixView {
  /** Null unless the fix is proved. */
  branch: string | null;
  base: string;
  proved: boolean;
  fix: { branch: string | null; proved: boolean };
  finding: FindingData;
  /** Of a proved fix, what the gate printed with the new tests alone. */
  failing_output: string | null;
}

export type FindingFix = NonNullable<Finding["fix"]>;

export interface StoredFix extends FindingFix {
  /** No agent has had its say, or it was cut off, so the next scan takes the finding up. */
  unfinished?: true;
  /** The first fix that was cut off after a model had been paid. */
  cut_off?: string;
  /** Of a proved fix, by which it is known once its branch has been deleted. */
  commit?: string;
  /** The proved fixes before this one, any of which the user may merge in its place. */
  earlier?: Array<Pick<StoredFix, "branch" | "run" | "commit">>;
}

export interface FixActivities {
  advanceFix(input: RunRef): Promise<NextStep>;
}

/** The name of the child that does the work. */
export const FIX_TASK = "task";

const MAX_OUTPUT_LENGTH = 2000;

/** Its first line is the commit's subject. */
export function fixText({ path, line, message }: FindingData): string {
  return `Fix ${oneLine(path, 200)}:${line}: ${message}`;
}

export function fixTitle(finding: FindingData): string {
  return oneLine(fixText(finding), 120);
}

export function fixView({ branch: name, base, finding }: FixSetup, task: Run | undefined): FixView {
  const { landed: proved = false, trials } = progressOf(task ?? {});
  const branch = proved ? name : null;
  const failing_output = (proved && trials?.failure) || null;
  return { branch, base, proved, fix: { branch, proved }, finding, failing_output };
}

/** The evidence, for a person. It reads as Markdown too. */
export function proofText({ gate = "" }: FixSetup, failure?: string | null): string {
  const indented = (text: string): string => text.replace(/^(?=.)/gm, "    ");
  return [
    "This gate passes with the fix:",
    indented(gate),
    "With the new tests alone, on the old code, it fails:",
    indented(clip(failure ?? "", MAX_OUTPUT_LENGTH)),
  ].join("\n\n");
}
