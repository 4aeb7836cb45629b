// A window on a run's transcript. Only the events in it are read, so its cost does not grow with the run.
import { callId, callsOf, clip, type Journaled, printable, type Run, type RunKind } from "#engine";
import type { Outlast } from "../../../lib/client/index.js";
import { LiveOutput } from "../../../lib/client/live-output.js";
import type { Store } from "../../../lib/store/store.js";
import { tailLines, withOutput } from "../../render/output-tail.js";
import { argumentsText, callLabel, label } from "../../render/text.js";
import { type Block, Blocks } from "../../tui/blocks.js";
import { causeOf } from "./rows.js";
import type { TranscriptBlock, TranscriptPage } from "./schemas.js";
import { userCommandOf } from "./user-command.js";

/** In a window: replies, or of a run that has none, events. */
const WINDOW = { reply: 40, any: 200 };
const MAX_CHARACTERS = { text: 50_000, detail: 12_000 };
/** Their agents work one after another, so their turns read as one transcript. */
const SEQUENTIAL: readonly RunKind[] = ["pattern", "task", "trial", "fix", "beat"];

export interface Window {
  /** With neither, the latest steps. */
  after?: number;
  before?: number;
}

export async function transcriptPage(
  outlast: Outlast,
  store: Store,
  run: Run,
  { after = 0, before }: Window,
): Promise<TranscriptPage> {
  const tree = SEQUENTIAL.includes(run.kind);
  const type = tree || run.kind === "turn" ? "reply" : undefined;
  const first = await store.journal.nthLast(run.id, WINDOW[type ?? "any"], { type, tree, before });
  const from = Math.max(after, first === undefined ? 0 : first - 1);

  // One fold for each turn, since a sub-agent begins while its parent's call is open.
  const folds = new Map<string, Blocks>();
  const made: Array<{ seq: number; fold: Blocks; index: number }> = [];
  const events: Journaled[] = [];
  for await (const event of store.journal[tree ? "readTree" : "read"](run.id, from)) {
    if (before !== undefined && event.seq > before) break;
    events.push(event);
    const fold = folds.get(event.run) ?? new Blocks();
    folds.set(event.run, fold);
    const known = fold.length;
    // The page has buttons in place of the commands that a cause advises.
    fold.fold(
      event.type === "halted" && event.cause ? { ...event, cause: causeOf({ why: event.why ?? null }) } : event,
    );
    for (let index = known; index < fold.length; index++) made.push({ seq: event.seq, fold, index });
  }
  // The window may end between a call and its result, with a sub-agent's steps between them.
  if (before !== undefined)
    for (const [id, fold] of folds) {
      const last = events.findLast((event) => event.type === "reply" && event.run === id);
      const calls = last?.type === "reply" ? callsOf(last.parts).map((_, index) => callId(last.step, index)) : [];
      for (const call of calls) {
        const result = await store.journal.find(id, "result", call);
        if (result) fold.fold(result);
      }
    }
  // A turn under the run opens with Outlast's words, and not the user's.
  const prompts = events.filter((event, index) => event.run !== run.id && events[index - 1]?.type === "started");
  const blocks = made
    .flatMap(({ seq, fold, index }) => shown(seq, fold.at(index) as Block))
    .map((block) =>
      block.kind === "user" && prompts.some(({ seq }) => seq === block.seq)
        ? { ...block, kind: "prompt" as const }
        : block,
    );
  const open = blocks.find((block) => block.kind === "call" && block.state !== "done" && block.state !== "failed");
  const settled = open ? open.seq - 1 : (events.at(-1)?.seq ?? from);
  if (before !== undefined) return { after: from, settled, blocks };

  await addOutput(store, events, blocks);
  return { after: from, settled, blocks: [...blocks, ...(await draftsOf(outlast, store, run, tree, events))] };
}

function shown(seq: number, block: Block): TranscriptBlock[] {
  const at = { seq, run: String(block.run) };
  const safe = (text: string, limit: number): string => printable(clip(text, limit));
  if (block.kind === "custom") return [];
  if (block.kind === "note") {
    const tone = block.tone === "red" ? "failure" : block.tone === "yellow" ? "warning" : "plain";
    return [{ ...at, kind: "note", tone, text: safe(block.text, MAX_CHARACTERS.detail) }];
  }
  if (block.kind !== "call")
    return [
      { ...at, kind: block.kind === "markdown" ? "answer" : block.kind, text: safe(block.text, MAX_CHARACTERS.text) },
    ];

  const { part, state, result } = block;
  const diff = result?.details?.diff;
  const tool = label(part.name);
  return [
    {
      ...{ ...at, kind: "call", state, tool },
      subject: callLabel(part).slice(tool.length).trim(),
      summary: label(String(result?.details?.summary ?? "")),
      args: safe(argumentsText(part.args), MAX_CHARACTERS.detail),
      diff: typeof diff === "string" ? safe(diff, MAX_CHARACTERS.text) : null,
      output: safe(result?.text.replace(/^ERROR: /, "") ?? "", MAX_CHARACTERS.detail),
    },
  ];
}

/** Gives each running command the end of what it has printed. */
async function addOutput(store: Store, events: Journaled[], blocks: TranscriptBlock[]): Promise<void> {
  for (const printed of await new LiveOutput(store).read(events)) {
    const block = blocks.find((each) => each.kind === "call" && each.run === printed.run && each.state === "running");
    if (block?.kind === "call") block.output = printable(tailLines(withOutput(undefined, printed), true).join("\n"));
  }
}

/** Read after the events, so a draft whose reply has come meanwhile is gone, and is never shown twice. */
async function draftsOf(
  outlast: Outlast,
  store: Store,
  run: Run,
  tree: boolean,
  events: Journaled[],
): Promise<TranscriptBlock[]> {
  const writers = [await store.runs.get(run.id), ...(tree ? await store.runs.below(run.id, ["running"]) : [])];
  const drafts: TranscriptBlock[] = [];
  for (const { id, status, steps, outage } of writers) {
    const draft = status === "running" && !outage ? await store.drafts.find(id) : undefined;
    if (status === "running") drafts.push(...(await userCommandOf(outlast, store, id)));
    const isJournaled = events.some(
      (event) => event.type === "reply" && event.run === id && event.step === draft?.step,
    );
    if (draft?.text.trim() && draft.step > steps && !isJournaled)
      drafts.push({ seq: Number.MAX_SAFE_INTEGER, run: id, kind: "draft", text: printable(draft.text) });
  }
  return drafts;
}
