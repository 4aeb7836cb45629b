import { Context } from "@temporalio/activity";
import type { Halt, Lineage, NextStep, Run } from "#engine";
import { anyLimitReached, isActive, limitReached, ofKind, shellWord, ToolError } from "#engine";
import { isNews, scanTitle } from "../../lib/kinds/scan/model.js";
import { subjectOf } from "../../lib/kinds/scan/queries/subject.js";
import type { BeatActivities, Watch } from "../../lib/kinds/schedule/model.js";
import { closeBeat, openDue } from "../../lib/kinds/schedule/queries/beats.js";
import { repositoryOf } from "../../lib/kinds/schedule/queries/names.js";
import { notesIn } from "../../lib/kinds/schedule/queries/notes.js";
import { schedulesIn } from "../../lib/kinds/schedule/queries/table.js";
import { refusalsLine } from "../../lib/kinds/turn/blocked.js";
import { isFolder } from "../../lib/system/home.js";
import { type Attempt, asActivity, failingOn, halt, type KindWorker } from "../runtime/attempt.js";
import { type Child, mustWait, spawn } from "../runtime/children.js";
import { notify } from "../runtime/notify.js";
import { noteJson } from "./note-json.js";
import { WATCHERS } from "./watchers.js";

const UNATTENDED =
  "You are running on a schedule, and nobody can answer a question. Your last reply is kept as a note: make it short and complete.";

export const beat: KindWorker<"beat"> = {
  activities(dependencies): BeatActivities {
    const { store } = dependencies;
    return {
      async openBeat(fire) {
        const id = Context.current().info.workflowExecution?.workflowId;
        if (!fire || !id?.startsWith(`${fire.schedule}-`)) return null;
        if (await store.runs.find(id)) return { run: id };
        const open = await store.journal.transact((writer) => openDue(writer, store.home, fire.schedule, id));
        return open === id ? { run: id } : null;
      },
      advanceBeat: asActivity(dependencies, "beat", failingOn(ToolError, advance)),
    };
  },
  async announce(store, run) {
    const setup = await store.journal.setupOf(run);
    const closed = await store.journal.transact((writer) => closeBeat(writer, run.id, setup));
    const [note] = await notesIn(store).list({ run: run.id, quiet: false });
    if (!note) return;
    const { task } = setup;
    const subject = task.kind === "scan" ? subjectOf(task.setup, run.result?.range?.to) : undefined;
    const input = run.spec.notify_format === "json" ? noteJson(note, run, subject) : note.text;
    await notify(store, closed, { input, subject });
  },
  async answeredBefore(store, run) {
    const { schedule, key = schedule } = await store.journal.setupOf(run);
    return (await schedulesIn(store).find(key))?.answered ?? [];
  },
};

async function advance(attempt: Attempt<"beat">): Promise<NextStep> {
  const { store, run, lineage } = attempt;
  const { task, schedule, key = schedule } = await store.journal.setupOf(run);
  if (task.kind === "remind") return halt(store, run, completedWith(task.text));
  if (run.children === 0) {
    const limit = limitReached(lineage, "step", Date.now());
    if (limit) return halt(store, run, limit);
    const gone = run.spec.roots.find((root) => !isFolder(root));
    if (gone) {
      const stored = await schedulesIn(store).find(key);
      const removal = `outlast schedule rm ${schedule}${stored ? ` --root ${shellWord(repositoryOf(stored))}` : ""}`;
      throw new ToolError(`The folder ${gone} is gone. Restore it, or \`${removal}\`.`);
    }
  }

  // The beat's own limits cover its child, and only the beat's note is notified.
  const spec = { ...run.spec, limits: {}, notify: undefined };
  if (task.kind === "scan") {
    const child = { assignment: task, task: scanTitle(task.setup), spec: { ...spec, read_only: true } };
    return runChild(attempt, child, (scan) => scanEnding(ofKind(scan, "scan")));
  }
  const agent = { ...spec, instructions: UNATTENDED };
  if (task.kind === "prompt")
    return runChild(attempt, { task: task.prompt, spec: agent }, ({ answer }) => completedWith(answer));

  const { changes, quiet } = await checkWatch(attempt, key, task);
  if (!changes) return halt(store, run, { status: "completed", answer: quiet, result: { quiet: true } });
  const labelled = (text: string | null): Halt => completedWith([task.label, text].filter(Boolean).join("\n\n"));
  if (!task.prompt) return halt(store, run, labelled(changes));
  const review = `${task.prompt}\n\n${WATCHERS[task.kind].quote(changes)}`;
  return runChild(attempt, { task: review, spec: { ...agent, read_only: true } }, ({ answer }) => labelled(answer));
}

/** Starts the beat's one child, and ends as that does. */
async function runChild(
  { store, run, lineage }: Attempt<"beat">,
  child: Child,
  ending: (done: Run) => Halt,
): Promise<NextStep> {
  const { children, start } = await spawn(store, run.id, "task", async () => [child]);
  const [made] = children;
  if (made?.kind === "scan" && made.answer && !isActive(made) && made.status !== "completed")
    return halt(store, run, unfinishedScan(made, lineage));
  if (!made || mustWait(lineage, children)) return { next: "wait", start };
  if (made.status === "completed" && made.refused && made.kind !== "scan") {
    const message = refusalsLine(made.refused);
    const answer = `${message}\n\n${made.answer}`;
    return halt(store, run, { status: "stopped", why: { code: "refused", message }, answer });
  }
  if (made.status === "completed") return halt(store, run, ending(made));
  return halt(store, run, { status: made.status === "stopped" ? "stopped" : "failed", why: made.why ?? undefined });
}

function completedWith(answer: string | null): Halt {
  return { status: "completed", answer: answer ?? "" };
}

function scanEnding({ answer, result }: Run<"scan">): Halt {
  const { findings = [], remark } = result ?? {};
  const quiet = !remark && !findings.some((finding) => isNews(finding) || finding.fix?.new);
  return { ...completedWith(answer), result: { ...result, quiet } };
}

/** Its findings are stored, so this beat's note must tell them. Progress up to a limit is no failure of the schedule. */
function unfinishedScan({ status, answer, why, result }: Run<"scan">, lineage: Lineage): Halt {
  const limit = status === "paused" && anyLimitReached(lineage, Date.now());
  const ending: Halt = limit || { status: "failed", why: why ?? undefined };
  const goes_on = Boolean(limit && result?.shares.reviewed);
  return { ...ending, answer: answer ?? undefined, result: { ...result, goes_on } };
}

/** How a watch's target differs from the last change that was reported. */
async function checkWatch(
  attempt: Attempt<"beat">,
  key: string,
  watch: Watch,
): Promise<{ changes?: string; quiet?: string }> {
  const { store, run } = attempt;
  const watcher = WATCHERS[watch.kind];
  const { seen, found } = await schedulesIn(store).watchStates(key);
  if (found && seen) return { changes: watcher.compare(seen, found, watch), quiet: "Nothing has changed." };
  if (found) return { quiet: `Watching ${watch.target} from now on.` };

  const state = await watcher.read(attempt, watch, seen ?? {});
  if (JSON.stringify(state) === JSON.stringify(seen)) return { quiet: "Nothing has changed." };
  await store.journal.transact(async (writer) => {
    const schedules = schedulesIn(writer);
    if ((await schedules.find(key))?.beat !== run.id) throw new ToolError("The beat is over.");
    await schedules.keepFound(key, state);
  });
  // What was stored is compared, so that a repeated attempt reports the same change.
  return checkWatch(attempt, key, watch);
}
