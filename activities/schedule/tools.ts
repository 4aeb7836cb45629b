import { z } from "zod";
import { addressesIn, formatDuration, isRoot, isWithin, messageOf, type Run, ToolError } from "#engine";
import {
  type Definition,
  folderOf,
  keyOf,
  type Schedule,
  type Task,
  taskTitle,
} from "../../lib/kinds/schedule/model.js";
import { interval, pageAddress } from "../../lib/kinds/schedule/options.js";
import { addSchedule, removeSchedule } from "../../lib/kinds/schedule/queries/beats.js";
import { define } from "../../lib/kinds/schedule/queries/define.js";
import { repositoryAt, repositoryOf } from "../../lib/kinds/schedule/queries/names.js";
import { schedulesIn } from "../../lib/kinds/schedule/queries/table.js";
import { nextFire, zoneOf } from "../../lib/kinds/schedule/queries/timing.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Tables } from "../../lib/store/schema.js";
import { isFolder } from "../../lib/system/home.js";
import { defineTool, type ToolContext } from "../tools/tool.js";

const MAX_IN_A_FOLDER = 20;

const text = z.string().trim().min(1).max(20_000);

const input = z.object({
  target: text.describe("The address, the reminder's text, the search's words or the folder"),
  kind: z.enum(["url", "remind", "search", "folder"]).default("url"),
  every: z.union([z.string(), z.number()]).default("1d").describe("Such as 30m or 1d"),
  note: text.optional().describe("Why it is watched"),
  instructions: text.optional().describe("What an agent does with each change. A folder needs them"),
  pattern: text.optional().describe("A glob for a folder's files"),
});

/** Only a conversation's own agent: a beat that could make schedules could multiply itself. */
function offered({ id, spec }: Run): boolean {
  return isRoot(id) && !spec.about && !spec.read_only;
}

export const watch = defineTool({
  name: "watch",
  description:
    "Check a page, a search or a folder on a schedule, or set a recurring reminder. It goes on after this conversation, and leaves notes for the next.",
  effect: "schedule",
  needsLargeWindow: true,
  input,
  offered,
  // A beat's agent takes the instructions for the user's own.
  addresses: ({ kind, target, instructions = "" }, { run }) =>
    run.spec.web ? [...(kind === "url" ? [target] : []), ...addressesIn(instructions)] : [],
  async preview(args, context) {
    const { task } = await definitionOf(args, context);
    const review = args.instructions && task.kind !== "remind" && `On a change, an agent is told: ${args.instructions}`;
    return [`Every ${args.every}, until it is cancelled. ${task.kind}: ${args.target}`, review]
      .filter(Boolean)
      .join("\n");
  },
  async run(args, context) {
    const { store, home } = context;
    const definition = await definitionOf(args, context);
    const made = await store.journal.transact(async (writer) => {
      const earlier = await schedulesIn(writer).namesake(definition);
      if (!earlier && (await watchesOf(writer, context.run)).size >= MAX_IN_A_FOLDER)
        throw new ToolError(`This folder has ${MAX_IN_A_FOLDER} schedules. Cancel one first.`);
      return earlier ?? addSchedule(writer, home, definition);
    });
    return { text: `Made ${line(made.name, made)}`, details: { summary: made.name, watch_id: made.name } };
  },
});

export const listWatches = defineTool({
  name: "list_watches",
  description: "List this folder's watches and other schedules, soonest first.",
  effect: "read",
  needsLargeWindow: true,
  input: z.object({ due_only: z.boolean().default(false) }),
  offered,
  async run({ due_only }, { store, run }) {
    const isDue = (schedule: Schedule): boolean => schedule.beat !== null || dueAt(schedule) <= Date.now();
    const listed = [...(await watchesOf(store, run))].filter(([, schedule]) => !due_only || isDue(schedule));
    const lines = listed.sort(([, a], [, b]) => dueAt(a) - dueAt(b)).map(([id, schedule]) => line(id, schedule));
    return { text: lines.join("\n") || (due_only ? "No watch is due." : "This folder has no watches.") };
  },
});

export const cancelWatch = defineTool({
  name: "cancel_watch",
  description: "Delete a watch. Its notes stay.",
  effect: "schedule",
  needsLargeWindow: true,
  input: z.object({ watch_id: z.string() }),
  offered,
  preview: async ({ watch_id }, context) => `Delete ${line(watch_id, await findWatch(watch_id, context))}`,
  async run({ watch_id }, context) {
    // The key is claimed, since once this one is deleted its name may mean another root's.
    const claimed = context.earlier ?? { name: keyOf(await findWatch(watch_id, context)) };
    if (!context.earlier) await context.claim(claimed);
    await context.store.journal.transact(async (writer) => {
      const schedule = await schedulesIn(writer).find(String(claimed.name));
      if (schedule) await removeSchedule(writer, schedule);
    });
    return { text: `Deleted ${watch_id}.` };
  },
});

async function definitionOf(args: z.output<typeof input>, context: ToolContext): Promise<Definition> {
  const { run, call, home, env, settings } = context;
  // A proxy that has lost its password would hide the whole one in the configuration folder.
  const shell = Object.fromEntries(Object.entries(env).filter(([name, value]) => value === settings[name]));
  const { data: every_ms, error } = interval.safeParse(args.every);
  if (error) throw new ToolError(`every ${error.issues[0]?.message}.`);
  const task = taskOf(args, context);
  const { max_cost_usd } = run.spec.limits;
  return define(home, shell, {
    // Named for the call, so that a second attempt finds what the first made. An id may have been a removed run's.
    name: `${args.kind}-${hashOf(`${run.id} ${run.created_at} ${call}`).slice(0, 6)}`,
    task,
    timing: { every_ms, timezone: zoneOf(env) },
    spec: {
      ...run.spec,
      workspace: undefined,
      faults: undefined,
      notify: undefined,
      limits: max_cost_usd ? { max_cost_usd } : {},
    },
  }).catch((refusal: unknown) => {
    throw new ToolError(messageOf(refusal));
  });
}

function taskOf(args: z.output<typeof input>, { run, roots }: ToolContext): Task {
  const { kind, target, note: label, instructions: prompt, pattern } = args;
  if (kind === "remind") return { kind, text: [target, label].filter(Boolean).join("\n") };
  if (kind === "folder") {
    const path = roots.readable(target);
    if (!isFolder(path)) throw new ToolError(`${target} is not a folder.`);
    if (!prompt) throw new ToolError("A folder watch needs instructions.");
    return { kind, target: path, pattern, prompt, label };
  }
  if (!run.spec.web) throw new ToolError("This run may not use the web.");
  const problem = kind === "url" && pageAddress.safeParse(target).error?.issues[0]?.message;
  if (problem) throw new ToolError(`target ${problem}.`);
  return { kind, target, prompt, label };
}

async function findWatch(name: string, { store, run }: ToolContext): Promise<Schedule> {
  const schedule = (await watchesOf(store, run)).get(name);
  if (!schedule) throw new ToolError(`This folder has no watch ${name}. list_watches gives their ids.`);
  return schedule;
}

/**
 * The schedules of the roots' repositories, by id, except those of a folder that lies beside the root. Where two roots
 * have one name, the earlier root's keeps it.
 */
async function watchesOf(tables: Tables, { spec }: Run): Promise<Map<string, Schedule>> {
  const all = await schedulesIn(tables).all();
  const seen = spec.roots.flatMap((root) =>
    all.filter((schedule) => {
      const folder = folderOf(schedule);
      const isNested = isWithin(root, folder) || isWithin(folder, root);
      return folder === root || (isNested && repositoryOf(schedule) === repositoryAt(root));
    }),
  );
  const watches = new Map<string, Schedule>();
  for (const schedule of new Set(seen))
    watches.set(watches.has(schedule.name) ? `${repositoryOf(schedule)}:${schedule.name}` : schedule.name, schedule);
  return watches;
}

function dueAt(schedule: Schedule): number {
  return schedule.paused ? Number.MAX_SAFE_INTEGER : nextFire(schedule, schedule.counted_to);
}

function line(id: string, schedule: Schedule): string {
  const { task, timing, paused, last } = schedule;
  const when = "cron" in timing ? `cron ${timing.cron}` : `every ${formatDuration(timing.every_ms)}`;
  const next = paused ? "paused" : `next ${new Date(dueAt(schedule)).toISOString()}`;
  return `${id} (${taskTitle(task)}), ${when}, ${next}${last ? `, last ${last.status}` : ""}`;
}
