import type { RunEvent } from "./events.js";

/** What Outlast itself tells a model between steps. Branch on `code`. The journal keeps the text as sent. */
export interface Nudge {
  code: "cut_off" | "empty" | "looping" | "resumed" | "last_step" | "finish" | "text_call";
  text: string;
}

const TEXTS = {
  cut_off: "Your reply was cut off at the output limit. Continue from exactly where it stopped.",
  empty: "Your reply was empty. Call a tool, or give your answer.",
  looping:
    "You keep making the same calls and getting the same results. Try something else, or stop and say what blocks you.",
  resumed: "The user has resumed the run. What blocked you, or was refused, may now be possible: try again.",
  last_step: "This is your last step. Make no more calls: answer with what you have found, and say what is unfinished.",
  text_call:
    "You wrote a call as text, so it did not run. Make it as a real tool call, and wait for its result. If you only meant to quote it, give your whole answer again.",
};

export function nudge(code: keyof typeof TEXTS): Nudge {
  return { code, text: TEXTS[code] };
}

export function nudgeToFinish(tool: string): Nudge {
  return { code: "finish", text: `Text alone does not count. Call ${tool} to end your turn.` };
}

export function nudgeEvent({ code, text }: Nudge): RunEvent<"message"> {
  return { type: "message", from: "outlast", text, nudge: code };
}
