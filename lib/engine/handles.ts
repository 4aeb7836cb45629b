// A handle names the whole of one call's result in the journal. `view_file` and `grep` take it in place of a path.
import { plural, truncate } from "./text.js";

const HANDLES = /result:\d+\.\d+-[0-9a-z]{5}/g;

/**
 * Such as `result:12.1-k3f9a`. `run` is the turn that made the call, and `call` is Outlast's id for it.
 * The last part only tells a conversation's turns apart: a handle is looked up among those turns and nowhere else.
 */
export function handleOf(run: string, call: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < run.length; at++) hash = Math.imul(hash ^ run.charCodeAt(at), 0x01000193);
  return `result:${call}-${((hash >>> 0) % 36 ** 5).toString(36).padStart(5, "0")}`;
}

/** The call that a path names, if it is meant as a handle, even a miscopied one. */
export function callInHandle(path: string): string | undefined {
  return /^result:(\d+\.\d+)(-\w*)?$/.exec(path)?.[1];
}

/** Two calls that gave the same result differ only in their handles. */
export function withoutHandles(text: string): string {
  return text.replace(HANDLES, "");
}

export interface Cut {
  /** The most characters to keep, with the notice. */
  budget: number;
  /** Absent where the model has no way to read the rest. */
  handle?: string;
  /** For a listing: keeps at most so many lines, all from the start. `advice` says how to ask for fewer. */
  listing?: { lines: number; advice: string };
}

/** What the model is given of `whole`: all of it, or whole lines with a notice of those that were cut. */
export function cutResult(whole: string, { budget, handle, listing }: Cut): string {
  if (whole.length <= budget && !listing) return whole.toWellFormed();
  const total = lineAt(whole, whole.length);
  if (whole.length <= budget && total <= (listing?.lines ?? 0)) return whole.toWellFormed();

  const notice = (first: number, last: number, characters: number): string => {
    const lines = first === last ? `line ${first}` : `lines ${first}-${last}`;
    const rest = handle && `Give ${handle} as the path to grep, or to view_file with start=${first}.`;
    const advice = [listing?.advice, rest].filter(Boolean).join(" ") || "Ask for less at a time.";
    return `[Cut: ${lines} of ${total}, ${plural(characters, "character")}. ${advice}]`;
  };
  const room = Math.max(0, budget - notice(total + 1, total * 10, whole.length).length - 2);
  // A command's last lines usually say how it went, so they get more of the room.
  const head = listing ? headOfListing(whole, room, listing.lines) : headOf(whole, Math.floor(room * 0.4));
  const tail = listing ? "" : tailOf(whole, room - head.length);
  const from = head.length + Number(whole[head.length] === "\n");
  const to = whole.length - tail.length;
  return [head, notice(lineAt(whole, from), lineAt(whole, to - 1), to - from), tail]
    .filter(Boolean)
    .join("\n")
    .toWellFormed();
}

function headOfListing(text: string, room: number, lines: number): string {
  const first = text.split("\n").slice(0, lines).join("\n");
  return first.length <= room ? first : headOf(first, room);
}

/** Ends with a whole line, unless that would waste over half of the room. */
function headOf(text: string, room: number): string {
  const end = text.lastIndexOf("\n", room);
  return end >= room / 2 ? text.slice(0, end) : truncate(text, room);
}

function tailOf(text: string, room: number): string {
  const from = text.length - room;
  const end = text.indexOf("\n", from - 1);
  return end >= 0 && end < from + room / 2 ? text.slice(end + 1) : text.slice(from).replace(/^[\udc00-\udfff]/, "");
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
