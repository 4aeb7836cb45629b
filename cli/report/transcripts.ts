// What each agent at or under one run read, said and did, cut to fit on a page that holds many.

import { callsOf, clip, evenLimit, plural, printable, sumBy, textOf } from "#engine";
import type { RunEvent } from "../../lib/client/index.js";
import { EventLines } from "../render/events.js";
import { label, plain } from "../render/text.js";
import { html, type Markup, note } from "./html.js";

/** In characters: all of one run's transcripts, which its turns share evenly, and one message, call or result. */
export const MAX_TRANSCRIPTS = 24_000;
const MAX_ENTRY = 4000;
/** Rather than cut entries shorter than this, a turn leaves out its middle ones. */
const MIN_ENTRY = 200;
const MAX_TURNS = 60;
/** A question this long is not repeated in every agent's prompt. */
const LONG_QUESTION = 200;

interface Entry {
  kind: "prompt" | "reply" | "call" | "result" | "error" | "fault" | "note";
  text: string;
}

interface Turn {
  agent: string;
  model: string;
  /** Its place among the agent's turns, if there can be several. */
  title?: string;
  entries: Entry[];
}

/** Folds the events of a run's tree. */
export class Transcripts {
  private readonly turns = new Map<string, Turn>();
  private readonly lines = new EventLines(plain, true);
  private question = "";

  constructor(private readonly top: string) {}

  apply(event: RunEvent): void {
    if (event.type === "started" && event.kind === "fleet") this.question = event.setup.question;
    if (event.type === "started" && event.kind === "turn") {
      const { seat, model } = event.spec;
      const agent = seat?.agent ?? (event.run.slice(this.top.length + 1) || "agent");
      this.turns.set(event.run, { agent, model, title: seat && `Round ${seat.round}, ${seat.phase}`, entries: [] });
    }
    this.turns.get(event.run)?.entries.push(...this.entriesOf(event).filter(({ text }) => text.trim()));
  }

  /** `members` names the agents that are not known by their model. */
  markup(members: ReadonlyMap<string, string> = new Map()): Markup | undefined {
    const all = [...this.turns.values()].filter(({ entries }) => entries.length > 0);
    const turns = all.slice(0, MAX_TURNS);
    if (turns.length === 0) return undefined;
    const room = evenLimit(
      turns.map(({ entries }) => sumBy(sizesOf(entries), (size) => size)),
      MAX_TRANSCRIPTS,
    );
    const agents = [...new Set(turns.map(({ agent }) => agent))].map((agent) => {
      const own = turns.filter((turn) => turn.agent === agent);
      const member = label(members.get(agent) ?? own[0]?.model ?? "");
      return html`<details${turns.length === 1 && html` open`}><summary><b>${label(agent)}</b> <span>${member}</span></summary>
${own.map(({ title, entries }) => html`${title && html`<h5>${label(title)}</h5>`}${listOf(entries, room)}`)}</details>`;
    });
    return html`${agents}${all.length > turns.length && note(`The first ${MAX_TURNS} of ${plural(all.length, "turn")}.`)}`;
  }

  private entriesOf(event: RunEvent): Entry[] {
    switch (event.type) {
      case "message": {
        const isRepeated = this.question.length > LONG_QUESTION;
        const text = isRepeated ? event.text.replace(this.question, "[… the question, as above …]") : event.text;
        return [{ kind: "prompt", text }];
      }
      case "reply":
        return [
          { kind: "reply", text: textOf(event.parts) },
          ...callsOf(event.parts).map(({ name, args }): Entry => ({ kind: "call", text: callText(name, args) })),
        ];
      case "result":
        return [{ kind: event.error ? "error" : "result", text: event.text || "(empty)" }];
      default: {
        const text = this.lines.of(event)?.replace(/^[·!] /, "") ?? "";
        return [{ kind: event.type === "fault_fired" ? "fault" : "note", text }];
      }
    }
  }
}

/** An argument to a line, so that a command or a file reads as it was written. */
function callText(name: string, args: object): string {
  const lines = Object.entries(args).map(
    ([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return [name, ...lines].join("\n  ");
}

/** Each counts for a little more than its text, so that thousands of tiny ones do not all fit. */
function sizesOf(entries: readonly Entry[]): number[] {
  return entries.map(({ text }) => Math.min(MAX_ENTRY, Math.max(MIN_ENTRY / 4, text.length)));
}

function listOf(entries: readonly Entry[], room: number): Markup {
  const fits = sumBy(sizesOf(entries), (size) => Math.min(size, MIN_ENTRY)) <= room;
  const half = Math.max(1, Math.floor(room / MIN_ENTRY / 2));
  const gap: Entry = { kind: "note", text: `[… ${entries.length - 2 * half} messages, calls and results cut …]` };
  const kept = fits ? entries : [...entries.slice(0, half), gap, ...entries.slice(-half)];
  const limit = Math.max(MIN_ENTRY, Math.min(MAX_ENTRY, evenLimit(sizesOf(kept), room)));
  return html`<dl class="transcript">${kept.map(
    ({ kind, text }) => html`<dt>${kind}</dt><dd class="${kind}">${clip(printable(text.trim()), limit)}</dd>`,
  )}</dl>`;
}
