// What `outlast show` prints for a work run and for one of its tasks.
import { firstFew, formatCost, isActive, plural, rootOf } from "#engine";
import type { Outlast, RunTree } from "../../lib/client/index.js";
import { commonFacts, runLine, runSheet, waitLine } from "../render/run.js";
import { boardLines, nextSteps, noteOf } from "./board.js";
import { factLines, joinBlocks, layoutOf, paragraphs } from "./layout.js";
import { needsPerson, taskNeeds } from "./needs.js";
import { changeText, shortCommit, tally } from "./wording.js";

const MAX_NAMES = 10;

export function workSheet(run: RunTree, out: NodeJS.WriteStream): string {
  const layout = layoutOf(out);
  const { branch, base = "", base_passed, tasks = [] } = run;
  const facts = [
    tasks.length > 0 ? ["Tasks", tally(run)] : ["Goal", run.title],
    ["Branch", `${branch}, from ${shortCommit(base)}${base_passed === false ? ", where the gate was red" : ""}`],
    ["Folders", run.roots.join(", ")],
    ["Model", run.model],
    ...commonFacts(run),
    ["Waits for", outsideWait(run)],
  ];
  const heading = [runLine(run, layout.paint), ...factLines(facts, layout)];
  return joinBlocks([heading, boardLines(run, layout), ...nextSteps(run, layout)]);
}

export async function taskSheet(outlast: Outlast, run: RunTree, out: NodeJS.WriteStream): Promise<string> {
  const layout = layoutOf(out);
  const { paint } = layout;
  const work = await outlast.runs.get(rootOf(run.id));
  const task = work.tasks?.find((each) => each.run === run.id);
  // The check of the base is no task.
  if (!task) return runSheet(run, paint);

  const { state, commit, diffstat } = task;
  const facts = [
    ["Task", task.title],
    ["State", commit ? `landed on ${work.branch}` : state === "failed" ? state : `${state}: ${noteOf(work, task)}`],
    ["After", firstFew(task.after, MAX_NAMES, ", ")],
    ["Commit", commit ?? ""],
    ["Change", diffstat?.files ? changeText(diffstat) : ""],
    ["Left out", task.left_out ?? ""],
    ["Worktree", (isActive(run) && run.workspace?.path) || ""],
    ["Model", run.model],
    ...commonFacts(run),
    ["Waits for", outsideWait(run)],
  ];
  const problems = await problemsOf(outlast, run);
  const attempts = run.children.flatMap(({ steps, usage, answer, status }, index) => {
    const figures = [status, plural(steps, "step"), usage.cost_usd && formatCost(usage.cost_usd)].filter(Boolean);
    return [
      `${paint("bold", `Attempt ${index + 1}`)} ${paint("dim", `· ${figures.join(" · ")}`)}`,
      ...(answer ? paragraphs(answer.trim(), layout, "  ") : []),
      ...(problems[index] ?? []).flatMap((summary) => paragraphs(summary, layout, paint("yellow", "  ! "))),
    ];
  });
  const commands = [
    ...(diffstat?.files ? [`See its change with \`outlast diff ${run.id}\`.`] : []),
    `Read its transcript with \`outlast logs ${run.id}\`.`,
  ];
  return joinBlocks([
    [runLine(run, paint), ...factLines(facts, layout)],
    attempts,
    needsPerson(work, task) ? taskNeeds(work, task, layout, true) : [],
    paragraphs(commands.join("\n"), layout),
  ]);
}

/** Why each attempt did not land, by its place. */
async function problemsOf({ runs }: Outlast, { id }: RunTree): Promise<string[][]> {
  const problems: string[][] = [];
  for await (const event of runs.events(id)) {
    if (event.type === "spawned") problems.push([]);
    if (event.type === "task_moved" && event.changes.problem) problems.at(-1)?.push(event.changes.problem.summary);
  }
  return problems;
}

/** A wait that no task's state tells of. */
function outsideWait({ waiting_for, outage }: RunTree): string {
  if (outage) return waitLine({ kind: "retry", ...outage });
  return waiting_for?.kind === "machine" || waiting_for?.kind === "stop" ? waitLine(waiting_for) : "";
}
