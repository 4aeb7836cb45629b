import { z } from "zod";
import { ancestorsOf, CAPS, cleanLine, peerData, ToolError } from "#engine";
import { type BoardEntry, entriesOf } from "../../lib/kinds/fleet/board.js";
import type { Post, Seat } from "../../lib/kinds/fleet/model.js";
import { boardOf } from "../../lib/kinds/fleet/queries/state.js";
import { defineTool, type ToolContext, type ToolResult } from "../tools/tool.js";
import { boardFor, newestLines, seenEvent } from "./board-updates.js";

const ROOM_FOR_FRAME = 400;

/** Text that another agent will read. A model may well send a number for it. */
export function peerText(cap: number): z.ZodType<string> {
  const text = z.string().overwrite((written) => cleanLine(written, cap));
  return z.preprocess((given) => (typeof given === "number" ? String(given) : given), text);
}

/** Refused rather than cut, since two answers that differ only at the end would become one. */
function uncutText(cap: number): z.ZodType<string> {
  return peerText(Infinity).refine((text) => text.length <= cap, `Must be at most ${cap} characters. Shorten it`);
}

export const peerValue = uncutText(CAPS.value).refine((text) => text !== "", "Must not be empty");
export const unit = uncutText(CAPS.unit).optional();
export const confidence = z.number().min(0).max(1);

export const seated = { effect: "note", offered: (): boolean => false } as const;

export function seatOf({ run }: ToolContext): Seat & { fleet: string } {
  const [fleet] = ancestorsOf(run.id);
  if (!run.spec.seat || !fleet) throw new ToolError("This tool is for the members of a fleet.");
  return { ...run.spec.seat, fleet };
}

export function postKey(context: ToolContext): string {
  const { agent, round } = seatOf(context);
  return `${round} ${agent} ${context.call}`;
}

/** Posts once, however often the call is attempted. */
export async function post(context: ToolContext, content: Post): Promise<BoardEntry> {
  const { store } = context;
  const { fleet, agent, round } = seatOf(context);
  const key = postKey(context);
  const { run } = await store.journal.append(fleet, { type: "posted", key, agent, round, post: content });
  return (await boardOf(store, run)).entryOf(key) as BoardEntry;
}

export async function shownBoard(context: ToolContext): Promise<ToolResult> {
  const seat = seatOf(context);
  const { entries, version } = await boardFor(context.store, context.run, seat);
  const room = context.budget - ROOM_FOR_FRAME;
  const claims = newestLines(entriesOf(entries, "claim"), room / 2);
  const others = entries.filter(({ kind }) => kind !== "claim");
  const lines = [...claims, ...newestLines(others, room - claims.join("\n").length)];
  const cut = lines.length < entries.length ? `, without its ${entries.length - lines.length} oldest entries` : "";
  return {
    text: `The board at version ${version}${cut}:\n${lines.length > 0 ? peerData(lines) : "It is empty."}`,
    details: { summary: `version ${version}` },
    events: [seenEvent(context.run, { version })],
  };
}

async function claimOf(context: ToolContext, id: string, { ownToo = false } = {}): Promise<BoardEntry<"claim">> {
  const seat = seatOf(context);
  const { entries } = await boardFor(context.store, context.run, seat);
  const claim = entriesOf(entries, "claim").find((entry) => entry.id === id);
  if (!claim) throw new ToolError(`There is no claim ${id}. read_board lists the claims.`);
  if (claim.agent === seat.agent && !ownToo) throw new ToolError(`${id} is your own claim.`);
  return claim;
}

function done(text: string): ToolResult {
  return { text, details: { summary: text } };
}

const claim_id = z.string().describe("Such as c1");
const source = peerText(CAPS.source).describe("A URL, or how you worked it out");
const quote = peerText(CAPS.quote).optional().describe("The source's own words");

export const readBoard = defineTool({
  ...seated,
  name: "read_board",
  description: "Read the shared board: claims, the verdicts on them, proposals and messages.",
  input: z.object({}),
  run: (_, context) => shownBoard(context),
});

export const postClaim = defineTool({
  ...seated,
  name: "post_claim",
  description: "Post a fact that you have established.",
  input: z.object({
    value: peerValue,
    source,
    unit,
    quote,
    confidence: confidence.default(0.5),
    caveats: peerText(CAPS.note).optional(),
  }),
  run: async (claim, context) => done(`Posted ${(await post(context, { kind: "claim", ...claim })).id}.`),
});

export const endorseClaim = defineTool({
  ...seated,
  name: "endorse_claim",
  description: "Back a peer's claim that you have checked.",
  input: z.object({ claim_id, note: peerText(CAPS.note).optional() }),
  async run(args, context) {
    await claimOf(context, args.claim_id);
    await post(context, { kind: "endorsement", ...args });
    return done(`Endorsed ${args.claim_id}.`);
  },
});

export const challengeClaim = defineTool({
  ...seated,
  name: "challenge_claim",
  description: "Dispute a peer's claim.",
  input: z.object({ claim_id, reason: peerText(CAPS.reason), counter_value: peerText(CAPS.value).optional() }),
  async run(args, context) {
    await claimOf(context, args.claim_id);
    await post(context, { kind: "challenge", ...args });
    return done(`Challenged ${args.claim_id}.`);
  },
});

export const corroborate = defineTool({
  ...seated,
  name: "corroborate",
  description: "Add a second, independent source to a claim.",
  input: z.object({ claim_id, source, quote }),
  async run(args, context) {
    const claim = await claimOf(context, args.claim_id, { ownToo: true });
    if (claim.source.toLowerCase() === args.source.toLowerCase())
      throw new ToolError("That is the claim's own source. Give another.");
    await post(context, { kind: "corroboration", ...args });
    return done(`Corroborated ${args.claim_id}.`);
  },
});

export const sendMessage = defineTool({
  ...seated,
  name: "send_message",
  description: "Write to one peer, or to all.",
  input: z.object({ text: peerText(CAPS.message), to: z.string().optional().describe("An agent's id, such as a1") }),
  async run({ text, to: typed }, context) {
    const to = typed && !/^(all|everyone)$/i.test(typed) ? typed : undefined;
    const { agents } = await context.store.journal.setupOf({ id: seatOf(context).fleet, kind: "fleet" });
    if (to && !agents.some(({ id }) => id === to))
      throw new ToolError(`There is no agent ${to}. They are a0 to ${agents.at(-1)?.id}.`);
    await post(context, { kind: "message", text, to });
    return done(`Sent to ${to ?? "all"}.`);
  },
});

export const readMessages = defineTool({
  ...seated,
  name: "read_messages",
  description: "Read the latest messages to you and to all.",
  input: z.object({}),
  async run(_, context) {
    const { entries } = await boardFor(context.store, context.run, seatOf(context));
    const lines = newestLines(entriesOf(entries, "message").slice(-30), context.budget / 2);
    return { text: lines.length > 0 ? peerData(lines) : "There are no messages." };
  },
});
