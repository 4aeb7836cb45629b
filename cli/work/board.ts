// The board: a row for each task, and beneath it what to do next.
import { firstFew, formatCost, isActive, oneLine, type RunView } from "#engine";
import { BASE_CHECK } from "../../lib/kinds/task/model.js";
import type { TaskState, TaskView } from "../../lib/kinds/work/model.js";
import { safeLine } from "../tui/text.js";
import { cutLine, type Layout, paragraphs } from "./layout.js";
import { needsPerson, ownNeeds, pendingOfTask, requestOf, taskNeeds, withResume } from "./needs.js";
import { activityOf, countIn, landedText, linesChanged, STATES, shortCommit, tally } from "./wording.js";

const HEADER = ["TASK", "STATE", "TRIES", "COST", "LINES"];
const ID_SHARE = 0.28;
const MIN_ID_WIDTH = 10;
const MAX_NOTE_LENGTH = 300;

/** Which rows are kept when there is no room for all. */
const URGENCY: TaskState[] = ["held", "waiting", "failed", "working", "pending", "skipped", "landed"];

/** At most `height` lines. The tasks that need a person come first, and the others keep their places if all fit. */
export function boardLines(run: RunView, { width, paint }: Layout, height = Infinity): string[] {
  const { tasks = [] } = run;
  if (tasks.length === 0 || height < 3) return [];
  const fits = tasks.length < height;
  const rank = (task: TaskView): number =>
    needsPerson(run, task) ? URGENCY.indexOf(task.state) - URGENCY.length : fits ? 0 : URGENCY.indexOf(task.state);
  const sorted = tasks.map((task) => ({ task, rank: rank(task) })).sort((a, b) => a.rank - b.rank);
  const shown = sorted.map(({ task }) => task);
  const hidden = fits ? [] : shown.splice(height - 2);

  const idWidth = Math.max(MIN_ID_WIDTH, Math.floor(width * ID_SHARE));
  const rows = shown.map((task) => ({ task, cells: cellsOf(task, idWidth) }));
  const widths = HEADER.map((name, column) =>
    Math.max(name.length, ...rows.map(({ cells }) => cells[column]?.length ?? 0)),
  );
  const aligned = (cells: string[]): string[] =>
    cells.map((cell, column) => cell[column === 2 || column === 3 ? "padStart" : "padEnd"](widths[column] ?? 0));
  const lines = rows.map(({ task, cells }) => {
    const { mark, tone } = STATES[task.state];
    const [id, state = "", ...figures] = aligned(cells);
    const note = safeLine(noteOf(run, task), MAX_NOTE_LENGTH);
    return `${paint(tone, mark)} ${[id, paint(tone, state), ...figures, note].join("  ")}`.trimEnd();
  });
  const more = fits ? [] : [paint("dim", `  and ${hidden.length} more: ${tally({ ...run, tasks: hidden })}`)];
  return [paint("dim", `  ${aligned(HEADER).join("  ").trimEnd()}`), ...lines, ...more].map((line) =>
    cutLine(line, width),
  );
}

/** All ASCII, so a cell's length is its width. */
function cellsOf({ id, state, run, attempts, cost_usd, diffstat }: TaskView, idWidth: number): string[] {
  // Ids that begin alike differ at the end.
  const tail = Math.floor(idWidth / 3);
  const name = id.length > idWidth ? `${id.slice(0, idWidth - tail - 1)}…${id.slice(-tail)}` : id;
  if (!run) return [name, state, "", "", ""];
  const cost = cost_usd === null ? "?" : formatCost(cost_usd);
  return [name, state, String(attempts), cost, diffstat?.files ? linesChanged(diffstat) : ""];
}

/** What the task is doing, or what keeps it. Not yet made printable. */
export function noteOf(run: RunView, task: TaskView): string {
  const { state, title, commit, cause, cause_code, problem, held_up_by, after } = task;
  const [pending] = pendingOfTask(run, task);
  if (pending) return requestOf(pending);
  if (commit) return `${shortCommit(commit)} ${task.left_out ? `without ${task.left_out}: ` : ""}${title}`;
  if (held_up_by) return `needs ${held_up_by}, which failed`;
  if (state === "failed")
    return (cause_code === "goal_missed" && problem?.summary) || oneLine(cause?.split("\n")[0] ?? "", MAX_NOTE_LENGTH);
  if (state !== "pending") return cause ? "paused" : activityOf(task);
  const awaited = run.tasks?.filter((other) => other.state !== "landed" && after.includes(other.id)) ?? [];
  const names = awaited.map(({ id }) => id);
  return names.length > 0 ? `after ${firstFew(names, 3, ", ")}` : title;
}

/** Only until a task has made it green. */
export function redBaseText(run: RunView): string | undefined {
  if (run.base_passed !== false || countIn(run, "landed") > 0) return undefined;
  return "The gate is red at the base, so no task lands until one makes it green.";
}

/** What each task needs, for at most `most` of them, then what the run needs, and how to take the branch. */
export function nextSteps(run: RunView, layout: Layout, most = Infinity): string[][] {
  const { id, tasks = [], cause, cause_code, status, branch, pull_request, merged_into } = run;
  const needy = tasks
    .filter((task) => needsPerson(run, task))
    .sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));
  const red = redBaseText(run);
  const isSaidByTasks = needy.length > 0 && (cause_code === "goal_missed" || cause_code === "child_paused");
  const howToTake = pull_request
    ? `The pull request is ${pull_request}`
    : `Bring them in with \`outlast merge ${id}\`.`;
  const texts = [
    needy.length > most && `${needy.length - most} more need you. See them with \`outlast show ${id}\`.`,
    red && `${red}\nSee its output with \`outlast show ${id}/${BASE_CHECK}\`.`,
    countIn(run, "failed") > 1 && status === "failed" && `Try all that failed again with \`outlast resume ${id}\`.`,
    cause && !isSaidByTasks && (status === "stopped" ? withResume(cause, id) : cause),
    countIn(run, "landed") > 0 &&
      [
        `${landedText(run)} on the branch ${branch}${isActive(run) ? " so far" : ""}.`,
        `See the changes with \`outlast diff ${id} --stat\`.`,
        merged_into ? `They are merged into ${merged_into}.` : howToTake,
      ].join("\n"),
  ];
  return [
    ...ownNeeds(run, layout),
    ...needy.slice(0, most).map((task) => taskNeeds(run, task, layout)),
    ...texts.map((text) => (text ? paragraphs(text, layout) : [])),
  ];
}
