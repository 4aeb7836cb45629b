// The tools of a scan's verifiers. No other run is offered them.
import { z } from "zod";
import { callsOf, codeOf, oneLine, redactor, ToolError } from "#engine";
import { JUDGE_FINDING, type Judgement, VERDICTS } from "../../lib/kinds/scan/model.js";
import { defineTool, type ToolContext } from "../tools/tool.js";

const MAX_REASON_LENGTH = 1000;

/** A finding that a verifier's own may repeat. */
export interface OtherFinding {
  key: string;
  text: string;
}

async function othersOf({ store, run }: ToolContext): Promise<readonly OtherFinding[]> {
  const blob = run.spec.scanning?.verifying?.others;
  return blob ? store.blobs.cachedJson<OtherFinding[]>(blob) : [];
}

export const otherFindings = defineTool({
  name: "other_findings",
  description: "List the findings that yours may repeat.",
  effect: "read",
  offered: () => false,
  input: z.object({}),
  async run(_, context) {
    const others = await othersOf(context);
    return { text: others.map(({ key, text }) => `${key} ${text}`).join("\n") || "There are none." };
  },
});

export const judgeFinding = defineTool({
  name: JUDGE_FINDING,
  description: "End with your verdict on the claim.",
  effect: "note",
  offered: () => false,
  input: z.object({
    verdict: z.enum(VERDICTS),
    reason: z.string().trim().min(1).describe("Your evidence, in a sentence or two"),
    duplicate_of: z.string().optional().describe("An id from other_findings, if it is the same problem"),
    caused_by_change: z.boolean().optional().describe("Only if your task asks"),
  }),
  async run({ verdict, reason, duplicate_of, caused_by_change }, context) {
    const { run, settings } = context;
    const others = await othersOf(context);
    const original = others.find(({ key }) => key === duplicate_of?.trim());
    // A word such as "none" is no attempt at an id.
    if (duplicate_of && /\d/.test(duplicate_of) && !original && others.length > 0)
      throw new ToolError(
        `other_findings lists no ${oneLine(duplicate_of, 40)}. Correct duplicate_of or leave it out.`,
      );
    const judgement: Judgement = {
      verdict,
      reason: oneLine(redactor(settings, run.spec.pass_env)(reason.toWellFormed()), MAX_REASON_LENGTH),
      depends_on: [...new Set([...(run.spec.scanning?.verifying?.related ?? []), ...(await filesRead(context))])],
      duplicate_of: original?.key,
      caused_by_change,
    };
    return {
      text: "Recorded.",
      details: { summary: verdict },
      events: [
        { type: "finding_judged", judgement },
        { type: "submitted", submission: { agent: run.id, value: `${verdict}: ${judgement.reason}` } },
      ],
    };
  },
});

/** From the repository's root. */
async function filesRead({ store, run, roots }: ToolContext): Promise<string[]> {
  const calls = (await store.journal.all(run.id, "reply")).flatMap(({ parts }) => callsOf(parts));
  return calls.flatMap(({ args: { path } }) => {
    try {
      return typeof path === "string" ? `${run.spec.scanning?.folder ?? ""}${roots.shown(roots.readable(path))}` : [];
    } catch (error) {
      // The call was refused for the same reason.
      if (error instanceof ToolError || codeOf(error)) return [];
      throw error;
    }
  });
}
