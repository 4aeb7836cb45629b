import type { Bookkeeping, CallPart, KindEvent } from "#engine";
import { callId, callsOf, compactionLine, faultLine, printable, retryLine, textOf } from "#engine";
import type { RunEvent } from "../../lib/client/index.js";
import { displayOf } from "../kinds.js";
import { callLabel, indent, label, type Paint } from "./text.js";

/** Each running run of a tree journals the same takeover, so a run's second record of one begins the next. */
export class Takeovers {
  private readonly recorded = new Set<string>();

  isNew(run: string): boolean {
    if (this.recorded.has(run)) this.recorded.clear();
    return this.recorded.add(run).size === 1;
  }
}

/** Turns a run's events into the lines of its transcript. It remembers only the calls that are still open. */
export class EventLines {
  /** By run and call, since each run of a tree numbers its calls from the start. */
  private readonly open = new Map<string, CallPart>();
  private readonly takeovers = new Takeovers();

  constructor(
    private readonly paint: Paint,
    /** Whether to print tool results whole. */
    private readonly full = false,
  ) {}

  /** The call in progress, if there is one. */
  get doing(): string | undefined {
    const [call] = this.open.values();
    return call && callLabel(call);
  }

  labelOf(run: string, call: string): string | undefined {
    const part = this.open.get(`${run}/${call}`);
    return part && callLabel(part);
  }

  of(event: RunEvent): string | undefined {
    const { paint } = this;
    const aside = (text: string): string => paint("dim", `· ${printable(text)}`);
    switch (event.type) {
      case "message":
        return event.from === "user" ? paint("bold", indent(printable(event.text), "> ")) : aside(event.text);
      case "reply":
        for (const [index, call] of callsOf(event.parts).entries())
          this.open.set(`${event.run}/${callId(event.step, index)}`, call);
        return printable(textOf(event.parts)).trim() || undefined;
      case "result":
        return this.result(event);
      case "retrying":
        return paint("yellow", `! ${printable(retryLine(event))}`);
      case "approval_requested":
        return aside(`call ${event.call} (${event.tool}) waits for approval`);
      case "approval_decided":
        return aside(
          `call ${event.call} ${event.approved ? "approved" : "refused"}${event.note ? `: ${event.note}` : ""}`,
        );
      case "question_asked":
        return aside(`call ${event.call} waits for an answer: ${event.question}`);
      case "question_answered":
        return paint("bold", indent(printable(event.answer), "> "));
      case "notice":
        return paint("yellow", `! ${printable(event.text)}`);
      case "fault_fired":
        return this.fault(event);
      case "configured":
        return event.changes.model && aside(`${event.cause ?? ""} ${event.changes.model} takes over.`.trim());
      case "compacted":
        return aside(compactionLine(event));
      case "spawned":
        return aside(`started ${event.children.join(", ")}`);
      case "recovered":
        return this.takeovers.isNew(event.run) ? aside("a new worker has taken over") : undefined;
      case "resumed":
        return aside("resumed");
      case "halted":
        return event.cause && paint(event.status === "failed" ? "red" : "yellow", printable(event.cause));
      default: {
        event.type satisfies Bookkeeping | KindEvent | "started" | "planned";
        const text = displayOf(event).aside;
        return text && aside(text);
      }
    }
  }

  private fault(event: Extract<RunEvent, { type: "fault_fired" }>): string {
    const line = this.paint("yellow", `! ${printable(faultLine(event))}`);
    if (event.actual === undefined) return line;
    return this.full
      ? `${line}, in place of:\n${indent(printable(event.actual).trimEnd(), "    ")}`
      : `${line}  ${this.paint("dim", label(`in place of: ${event.actual || "no output"}`, 100))}`;
  }

  private result({ run, call, tool, text, error, details }: Extract<RunEvent, { type: "result" }>): string {
    const name = callLabel(this.open.get(`${run}/${call}`) ?? { name: tool, args: {} });
    this.open.delete(`${run}/${call}`);
    const summary = details?.summary ?? (error ? text.replace(/^ERROR: /, "") : "");
    const mark = error ? this.paint("red", "✗") : this.paint("green", "✓");
    const line = `${mark} ${name}  ${this.paint("dim", label(String(summary), 100))}`.trimEnd();
    const body = typeof details?.diff === "string" ? details.diff : text;
    return this.full ? `${line}\n${indent(printable(body).trimEnd(), "    ")}` : line;
  }
}
