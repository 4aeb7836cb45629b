import type { Halt, Nudge, Transcript } from "#engine";
import { answerText, callsOf, compactionLine, nudge, nudgeToFinish, plainCause, refusalNote } from "#engine";
import { gaveUp } from "./blocked.js";

const MAX_UNFINISHED = 3;

export type Move = { do: "ask"; nudge?: Nudge } | { do: "compact" } | { do: "call" } | { do: "halt"; halt: Halt };

/** The turn's whole decision, as a function of its journal. With `finish`, it should end in a call to that tool. */
export function nextMove(transcript: Transcript, finish?: string): Move {
  if (transcript.submitted)
    return { do: "halt", halt: { status: "completed", answer: answerText(transcript.submitted) } };
  const { last, inbox, answer, unfinished, loop } = transcript;
  if (transcript.openCalls.size > 0) return { do: "call" };
  if (transcript.compactRequest) return { do: "compact" };
  // A turn that was started only to compact its conversation.
  if (transcript.compacted && !transcript.task && !last)
    return { do: "halt", halt: { status: "completed", answer: compactionLine(transcript.compacted) } };
  if (!last || inbox.length > 0) return { do: "ask" };
  if (transcript.gaveUp) return { do: "halt", halt: gaveUp(transcript.gaveUp) };

  if (callsOf(last.parts).length > 0) {
    if (loop.status === "halt")
      return halting("limit", "The model kept repeating the same calls, so the loop guard ended the run.");
    return { do: "ask", nudge: loop.status === "warn" ? nudge("looping") : undefined };
  }
  if (finish && last.stop === "end" && transcript.mayRemind) return { do: "ask", nudge: nudgeToFinish(finish) };
  if (last.stop === "end" && answer.trim()) return { do: "halt", halt: { status: "completed", answer } };
  if (last.stop === "refusal" && unfinished > 0)
    return halting("failed", `The model declined to answer${refusalNote(last.refusal)}.`);
  if (unfinished > MAX_UNFINISHED)
    return halting("failed", `The model gave ${unfinished} empty or cut-off replies in a row.`);
  if (last.stop === "pause" || last.stop === "refusal") return { do: "ask" };
  return { do: "ask", nudge: nudge(last.stop === "length" ? "cut_off" : "empty") };
}

function halting(status: Halt["status"], message: string): Move {
  return { do: "halt", halt: { status, why: plainCause(message) } };
}
