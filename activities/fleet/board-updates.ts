// What a seat is shown of the board, and the record of how much of it the seat has read.
import { ancestorsOf, peerData, plural, type Run, type RunEvent } from "#engine";
import { type BoardEntry, entryText } from "../../lib/kinds/fleet/board.js";
import type { BoardSeen, Seat } from "../../lib/kinds/fleet/model.js";
import { boardOf } from "../../lib/kinds/fleet/queries/state.js";
import type { Store } from "../../lib/store/store.js";
import type { ToolContext, ToolResult } from "../tools/tool.js";

const MAX_UPDATES = 8;
const REMIND_AT = 2;

/** The board as a seat may see it. A mock sees it as the round found it. */
export async function boardFor(
  store: Store,
  { id }: Run,
  seat: Seat,
): Promise<{ entries: BoardEntry[]; version: number }> {
  const board = await boardOf(store, await store.runs.get(String(ancestorsOf(id)[0])));
  const version = seat.script ? seat.version : board.version;
  return { version, entries: board.seenBy(seat).filter((entry) => entry.version <= version) };
}

/** The version that the model had read when it made its latest calls, without what those calls return. */
export function versionRead({ board_seen, steps }: Run): number {
  return (board_seen?.step === steps ? board_seen.earlier : board_seen?.version) ?? 0;
}

export function seenEvent(run: Run, shown: BoardSeen): RunEvent {
  return { type: "board_seen", ...shown, step: run.steps, earlier: versionRead(run) };
}

/** Adds the peers' newest posts to a result, and a reminder when few calls are left. */
export async function withUpdates(
  { store, run, budget }: ToolContext,
  seat: Seat,
  result: ToolResult,
): Promise<ToolResult> {
  const { events = [] } = result;
  if (events.some(({ type }) => type === "submitted")) return result;

  const notes: string[] = [];
  if (seat.peer_updates && seat.finish === "propose_answer" && !events.some(({ type }) => type === "board_seen")) {
    const { entries, version } = await boardFor(store, run, seat);
    const { version: read = 0, told: since = read || seat.version } = run.board_seen ?? {};
    const updates = entries.filter((entry) => entry.version > since && entry.agent !== seat.agent);
    if (updates.length > 0) {
      const shown = newestLines(updates.slice(-MAX_UPDATES), budget / 3);
      notes.push(`New on the board:\n${peerData(shown)}`);
      // The agent has read the board only if it was shown all that is new.
      const isWhole = read === since && shown.length === updates.length;
      events.push(seenEvent(run, { version: isWhole ? version : read, told: version }));
    }
  }
  const left = (run.spec.limits.max_tool_calls ?? Infinity) - run.tool_calls - 1;
  if (left <= REMIND_AT) notes.push(`You have ${plural(left, "call")} left. End your turn with ${seat.finish}.`);

  const tail = notes.map((note) => `\n\n${note}`).join("");
  return { ...result, text: result.text + tail, listing: tail ? undefined : result.listing, events };
}

/** The lines of as many of the last entries as fit. */
export function newestLines(entries: readonly BoardEntry[], characters: number): string[] {
  let left = characters;
  const lines = entries.map(entryText);
  const tooOld = lines.findLastIndex((line) => {
    left -= line.length + 1;
    return left < 0;
  });
  return lines.slice(tooOld + 1);
}
