import { ACCEPT_TASKS, isActive, retryLine } from "#engine";
import type { RunEvent, RunView } from "../../lib/client/index.js";
import { BASE_CHECK } from "../../lib/kinds/task/model.js";
import { PLANNER } from "../../lib/kinds/work/model.js";
import { approvalHeading, pendingOf } from "../render/approval.js";
import { EventLines, Takeovers } from "../render/events.js";
import type { Paint, Tone } from "../render/text.js";
import { type Layout, paragraphs } from "./layout.js";
import { pendingText, requestOf } from "./needs.js";
import { changeText, moveText, nameOf, shortCommit } from "./wording.js";

export interface ProgressLine {
  text: string;
  /** The board shows it too, or it is of no interest once it is past. */
  isRoutine: boolean;
  /** It announces a question or an approval. */
  asks?: boolean;
}

type Said = [mark: string, tone: Tone, text: string];

/** Turns the events of a run and its tasks into a line for each thing that happens to a task. */
export class ProgressLines {
  private readonly transcript: EventLines;
  private readonly takeovers = new Takeovers();

  constructor(
    paint: Paint,
    /** Whether to add each agent's transcript. */
    private readonly full = false,
  ) {
    this.transcript = new EventLines(paint, full);
  }

  of(event: RunEvent, run: RunView, layout: Layout): ProgressLine | undefined {
    const [name = "", ...below] = event.run.slice(run.id.length + 1).split("/");
    const who = nameOf(name);
    const isTurn = below.length > 0 || name.startsWith(PLANNER);
    if (event.type === "recovered") {
      const text = `${layout.paint("cyan", "·")} A new worker has taken over.`;
      return this.takeovers.isNew(event.run) ? { text, isRoutine: false } : undefined;
    }

    const said =
      anywhere(event, run) ?? (isTurn ? ofTurn(event, below) : name ? ofTask(event, run, name) : ofRun(event, run));
    if (!said) {
      const text = this.full && isTurn ? this.transcript.of(event) : undefined;
      return text ? { text: text.replace(/^/gm, layout.paint("dim", `  ${who} │ `)), isRoutine: false } : undefined;
    }
    const [mark, tone, text] = said;
    const lines = paragraphs(who ? `${who}: ${text}` : text, layout, `${layout.paint(tone, mark)} `);
    return { text: lines.join("\n"), isRoutine: tone === "dim", asks: mark === "?" };
  }
}

function anywhere(event: RunEvent, run: RunView): Said | undefined {
  switch (event.type) {
    case "notice":
      return ["!", "yellow", event.text];
    case "retrying":
      return ["!", "yellow", retryLine(event)];
    case "question_asked":
    case "approval_requested": {
      const pending = pendingOf(run).find(({ call }) => `${run.id}/${call}` === `${event.run}/${event.call}`);
      // One that has been answered gets no command.
      if (pending) return ["?", "yellow", pendingText(run.id, pending)];
      return [
        "?",
        "yellow",
        "tool" in event && event.tool === ACCEPT_TASKS ? approvalHeading(event) : requestOf(event),
      ];
    }
    case "question_answered":
      return [">", "cyan", `answered: ${event.answer}`];
    case "approval_decided":
      return [">", "cyan", `${event.approved ? "approved" : "refused"}${event.note ? `: ${event.note}` : ""}`];
    default:
      return undefined;
  }
}

function ofRun(event: RunEvent, run: RunView): Said | undefined {
  switch (event.type) {
    case "started":
      return ["·", "dim", "Checking the base."];
    case "work_opened":
      return run.base_passed ? ["·", "dim", "The gate passes at the base."] : undefined;
    case "tasks_added":
      return ["·", "cyan", `Added: ${event.tasks.map(({ id }) => id).join(", ")}`];
    case "resumed":
      return ["·", "dim", "Resumed."];
    case "halted":
      // The last halt is said beneath the board.
      return event.cause && (isActive(run) || event.cause !== run.cause) ? ["!", "dim", event.cause] : undefined;
    default:
      return undefined;
  }
}

function ofTask(event: RunEvent, { tasks }: RunView, name: string): Said | undefined {
  if (name === BASE_CHECK) return undefined;
  switch (event.type) {
    case "started":
      return ["·", "dim", `started: ${event.title}`];
    case "resumed":
      return ["·", "dim", "resumed"];
    case "halted":
      if (!event.cause) return undefined;
      return event.status === "failed" ? ["✗", "red", event.cause] : ["!", "dim", event.cause];
    case "task_moved": {
      const { landed, problem, failure } = event.changes;
      const { commit, diffstat } = (landed && tasks?.find(({ id }) => id === name)) || {};
      if (commit && diffstat) return ["✓", "green", `landed as ${shortCommit(commit)} (${changeText(diffstat)})`];
      // A failure's cause follows, and holds the problem.
      const text = failure ? undefined : moveText(event.changes);
      return text === undefined ? undefined : problem ? ["!", "yellow", text] : ["·", "dim", text];
    }
    default:
      return undefined;
  }
}

/** `below` is the turn's path under its task. */
function ofTurn(event: RunEvent, below: string[]): Said | undefined {
  return event.type === "started" && below.length <= 1 ? ["·", "dim", event.title] : undefined;
}
