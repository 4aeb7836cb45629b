// What one run needs of a person.
import { ACCEPT_TEST_CHANGES, isActive, isWithin, LIMITS, printable, type Run, type RunView } from "#engine";
import { haltKey } from "../../../lib/client/inbox.js";
import type { Store } from "../../../lib/store/store.js";
import { screensOf } from "../../kinds.js";
import { approvalHeading, type Pending, pendingOf } from "../../render/approval.js";
import { label } from "../../render/text.js";
import { needsPerson, pendingOfTask } from "../../work/needs.js";
import { causeOf, folderOf } from "./rows.js";
import type { Limit, Need } from "./schemas.js";

/** Its questions and approvals, and those of its tasks that cannot go on. */
export async function needsOf(store: Store, run: RunView): Promise<Need[]> {
  const needs: Need[] = [];
  for (const pending of pendingOf(run)) {
    const asker = await store.runs.get(pending.run);
    const task = run.tasks?.find((each) => each.run && isWithin(each.run, pending.run));
    const about = { ...aboutOf(run, asker), task: task?.id ?? null, ...(task && { title: label(task.title, 200) }) };
    needs.push(pendingNeed(about, pending, task?.run ?? run.id));
  }
  for (const task of run.tasks ?? []) {
    if (!task.run || !task.cause || pendingOfTask(run, task).length > 0 || !needsPerson(run, task)) continue;
    needs.push({ ...haltNeed(run, await store.runs.get(task.run)), task: task.id, title: label(task.title, 200) });
  }
  return needs;
}

/** `halted` is the run itself, or one of its tasks. */
export function haltNeed(run: RunView, halted: Run): Need {
  return {
    ...aboutOf(run, halted),
    type: "halt",
    key: haltKey(halted),
    run: halted.id,
    task: null,
    status: halted.status,
    cause: causeOf(halted),
    limit: limitOf(halted),
    takes_hint: takesMessages(halted),
  };
}

export function takesMessages(run: Run): boolean {
  const isOpen = isActive(run) || run.status === "paused" || run.blocked === true;
  return isOpen && screensOf(run).takesMessages === true;
}

export function limitOf({ why, status }: Run): Limit {
  if (status !== "limit" || why?.code !== "limit") return null;
  const { flag, format } = LIMITS[why.limit];
  const doubled = why.limit === "max_wall_ms" ? `${Math.ceil(why.value / 30_000)}m` : String(why.value * 2);
  return {
    name: `A new limit, in place of ${format(why.value)}`,
    option: flag.slice(2).replaceAll("-", "_"),
    raised: doubled,
  };
}

function aboutOf(run: RunView, source: Run): Pick<Need, "run" | "title" | "folder" | "since"> {
  const since = new Date(source.updated_at).toISOString();
  return { run: run.id, title: label(run.title, 200), folder: folderOf(run), since };
}

function pendingNeed(about: Omit<Need, "key" | "type">, pending: Pending, changed: string): Need {
  const { call } = pending;
  const key = `${about.run}/${call}`;
  if (!("tool" in pending)) {
    const [question = "", ...options] = [pending.question, ...pending.options].map(printable);
    return { ...about, type: "question", key, call, question, options };
  }
  const isHeld = pending.tool === ACCEPT_TEST_CHANGES;
  const [finding = "", ...rest] = printable(pending.preview).split("\n\n");
  return {
    ...about,
    type: "approval",
    key: `${key} ${pending.digest}`,
    call,
    digest: pending.digest,
    heading: approvalHeading(pending),
    finding: isHeld ? finding : null,
    preview: (isHeld ? rest : [finding, ...rest]).join("\n\n"),
    // A command could be made to look like a diff, whose headers are not all drawn.
    is_diff: pending.args.command === undefined && pending.args.code === undefined && /^@@ /m.test(pending.preview),
    has_changed: pending.changed ?? false,
    held: isHeld ? changed : null,
  };
}
