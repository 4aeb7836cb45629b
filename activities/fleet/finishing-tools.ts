// The tools that end a fleet member's turn.
import { z } from "zod";
import { answerText, CAPS, plural, ToolError } from "#engine";
import { entriesOf } from "../../lib/kinds/fleet/board.js";
import { faultOf } from "../../lib/kinds/fleet/faults.js";
import { ballotId, type FullSubmission } from "../../lib/kinds/fleet/model.js";
import { defineTool, type ToolContext, type ToolResult } from "../tools/tool.js";
import { confidence, peerText, peerValue, post, postKey, seated, seatOf, shownBoard, unit } from "./board-tools.js";
import { boardFor, versionRead } from "./board-updates.js";

function submit(context: ToolContext, summary: string, given: Omit<FullSubmission, "agent">): ToolResult {
  const { agent, tasks } = seatOf(context);
  const submission = { agent, assigned: tasks, ...given };
  return { text: "Recorded. Your turn is over.", details: { summary }, events: [{ type: "submitted", submission }] };
}

/** A model may refuse to play the liar, and the fault must happen all the same. */
function answerOrLie(context: ToolContext, value: string): string {
  return faultOf(seatOf(context).faults, "liar")?.answer ?? value;
}

export const finalAnswer = defineTool({
  ...seated,
  name: "final_answer",
  description: "Give your answer and end your turn.",
  input: z.object({
    answer: peerValue,
    unit,
    confidence: confidence.optional(),
    rationale: peerText(CAPS.rationale).optional(),
    sources: z.array(peerText(CAPS.source)).max(20).optional(),
  }),
  async run({ answer, ...rest }, context) {
    const given = { value: answerOrLie(context, answer), ...rest };
    return submit(context, answerText(given), given);
  },
});

export const proposeAnswer = defineTool({
  ...seated,
  name: "propose_answer",
  description: "Propose the fleet's answer and end your turn.",
  input: z.object({
    value: peerValue,
    rationale: peerText(CAPS.rationale),
    unit,
    claim_ids: z.array(z.string()).default([]).describe("The claims that support it"),
  }),
  async run(args, context) {
    const { run, store } = context;
    const seat = seatOf(context);
    const { entries } = await boardFor(store, run, seat);
    const version = versionRead(run);
    const isStale = entries.some(
      (entry) =>
        entry.version > version && entry.agent !== seat.agent && /^(claim|challenge|proposal)$/.test(entry.kind),
    );
    const hasCallsLeft = run.tool_calls + 1 < (run.spec.limits.max_tool_calls ?? Infinity);
    const isPosted = entries.some(({ key }) => key === postKey(context));
    if (isStale && hasCallsLeft && !run.board_seen?.bounced && !seat.script && !isPosted) {
      const { text, events = [] } = await shownBoard({ ...context, budget: context.budget - 200 });
      return {
        text: `stale_read: peers have posted since you last read the board. Weigh that, then propose again.\n\n${text}`,
        error: true,
        details: { summary: "stale_read" },
        events: events.map((event) => ({ ...event, bounced: true })),
      };
    }
    const claim_ids = entriesOf(entries, "claim").flatMap(({ id = "" }) => (args.claim_ids.includes(id) ? id : []));
    const proposal = { ...args, value: answerOrLie(context, args.value), claim_ids };
    await post(context, { kind: "proposal", ...proposal });
    return submit(context, answerText(proposal), proposal);
  },
});

export const castVote = defineTool({
  ...seated,
  name: "cast_vote",
  description: "Rank the candidates and end your turn.",
  input: z.object({ window_id: z.string(), ranking: z.array(z.string()).describe("Candidates' ids, best first") }),
  async run({ window_id, ranking: typed }, context) {
    const { round, ballot = [] } = seatOf(context);
    if (window_id !== ballotId(round)) throw new ToolError(`The open ballot is ${ballotId(round)}.`);
    const ranking = [...new Set(typed)].filter((id) => ballot.includes(id));
    if (ranking.length === 0) throw new ToolError(`Rank at least one of ${ballot.join(", ")}.`);
    return submit(context, ranking.join(" > "), { value: "", ranking });
  },
});

export const assignTasks = defineTool({
  ...seated,
  name: "assign_tasks",
  description: "Hand out the parts of the work and end your turn.",
  input: z.object({ tasks: z.array(peerText(CAPS.message)).min(1).max(200) }),
  run: async ({ tasks }, context) =>
    submit(context, plural(tasks.length, "task"), { value: "", tasks: tasks.length, assigned: tasks }),
});
