import { z } from "zod";
import { oneLine, ToolError } from "#engine";
import type { ServedTool } from "../../activities/tools/mcp/server/index.js";
import type { Note, ScheduleOptions, ScheduleView } from "../../lib/client/index.js";
import {
  repositoryAt,
  repositoryMeant,
  repositoryOf,
  scheduleMeant,
  storedSchedules,
} from "../../lib/kinds/schedule/client/schedules.js";
import type { Schedule } from "../../lib/kinds/schedule/model.js";
import { scheduleOptionsSchema } from "../../lib/kinds/schedule/options.js";
import { argumentsOf, optionsOf } from "../operations/options.js";
import type { Scope } from "../operations/scope.js";
import { nonEmpty, toolWithTimeout } from "./orchestration.js";
import { checkFix } from "./scan-tools.js";

const DEFAULT_LIMIT = 10;

/** The command has no flag for these either, except a harness, which no server can keep within its folders. */
const OF_A_SCHEDULE = scheduleOptionsSchema.omit({
  harness: true,
  host: true,
  mcpServers: true,
  readOnly: true,
  fixedRoots: true,
  questions: true,
}).shape;

const rootField = nonEmpty.optional().describe("The schedule's repository, if several have the name");

const scheduleSchema = z.object({
  name: z.string(),
  repository: z.string(),
  status: z.enum(["active", "running", "paused"]),
  next_fire_at: z.string().nullable(),
  running: z.string().nullable().describe("The id of the run that is at work"),
});

export function scheduleTools(scope: Scope): ServedTool[] {
  const { outlast, session, options } = scope;
  const { schedules, notes } = outlast;
  const visibleSchedules = async (): Promise<Schedule[]> =>
    (await storedSchedules(session)).filter(({ spec }) => scope.contains(spec));

  const listSchedules = toolWithTimeout({
    name: "list_schedules",
    description: "The schedules of this server's folders, soonest first.",
    effect: "read",
    input: z.strictObject({}),
    output: z.object({ schedules: z.array(scheduleSchema) }),
    async run() {
      const visible = await visibleSchedules();
      const isVisible = ({ name, repository }: ScheduleView): boolean =>
        visible.some((schedule) => schedule.name === name && repositoryOf(schedule) === repository);
      return { data: { schedules: (await schedules.list()).filter(isVisible) } };
    },
  });

  const listNotes = toolWithTimeout({
    name: "list_notes",
    description: "What scheduled runs have found in this server's folders, newest first.",
    effect: "read",
    input: z.strictObject({
      schedule: nonEmpty.optional(),
      root: rootField,
      limit: z.int().min(1).max(100).default(DEFAULT_LIMIT),
    }),
    output: z.object({
      notes: z.array(z.object({ schedule: z.string(), folder: z.string(), run: z.string(), text: z.string() })),
    }),
    async run({ schedule, root, limit }) {
      const { runs } = await session.store();
      const seen: Note[] = [];
      // The name is settled among the notes that are visible, since an error would name other repositories.
      for (const note of await notes.list({ root, quiet: false })) {
        if (schedule !== undefined && note.schedule !== schedule) continue;
        // A note names only the first of its beat's folders.
        const beat = await runs.find(note.run);
        if (beat ? scope.contains(beat.spec) : scope.holds(note.folder)) seen.push(note);
        if (schedule === undefined && seen.length === limit) break;
      }
      if (schedule === undefined || root !== undefined) return { data: { notes: seen.slice(0, limit) } };
      const living = (await visibleSchedules()).filter(({ name }) => name === schedule).map(repositoryOf);
      const owners = seen.map(({ folder }) => repositoryAt(folder));
      const meant = repositoryMeant(schedule, [...living, ...owners], { cwd: session.cwd });
      return { data: { notes: seen.filter((_, index) => owners[index] === meant).slice(0, limit) } };
    },
  });

  const addSchedule = toolWithTimeout({
    name: "add_schedule",
    description:
      "Run a task, a reminder, a watch or else a scan of new commits, again and again. Each leaves a note for list_notes.",
    effect: "command",
    input: z.strictObject({ name: nonEmpty, ...argumentsOf(OF_A_SCHEDULE) }),
    output: scheduleSchema,
    async run({ name, ...args }) {
      const chosen = optionsOf<ScheduleOptions>(scope, OF_A_SCHEDULE, args);
      const { task, remind, url, search, folder, roots = [scope.roots.first] } = chosen;
      const own = task || remind || url || search || folder ? {} : scanDefaults(scope, String(roots[0]), chosen);
      return { data: await schedules.add(name, { ...options, ...own, ...chosen }) };
    },
  });

  const changeSchedule = toolWithTimeout({
    name: "change_schedule",
    description: "Pause, resume or remove a schedule, or trigger it now. Follow a triggered run with get_run.",
    effect: "command",
    input: z.strictObject({
      name: nonEmpty,
      action: z.enum(["trigger", "pause", "resume", "remove"]),
      root: rootField,
    }),
    output: scheduleSchema,
    async run({ name, action, root }) {
      const schedule = scheduleMeant(name, await visibleSchedules(), { cwd: session.cwd, root });
      if (!schedule) throw new ToolError(`There is no schedule ${oneLine(name, 100)} in this server's folders.`);
      const { spec, task } = schedule;
      const isCovered = scope.covers(spec) && (task.kind !== "scan" || scope.coversFixes(spec, task.setup));
      if ((action === "trigger" || action === "resume") && !isCovered)
        throw new ToolError(`${name} may do more than this server may, so only the command line can ${action} it.`);
      const choice = { root: repositoryOf(schedule) };
      if (action !== "trigger") return { data: await schedules[action](name, choice) };
      const { id } = await schedules.start(name, choice);
      return { data: { ...(await schedules.get(name, choice)), running: id } };
    },
  });

  // Changes need --write, because a schedule keeps spending after its client disconnects.
  return [listSchedules, listNotes, ...(scope.write ? [addSchedule, changeSchedule] : [])];
}

/** A scan reads one repository, and its reviewers run no commands. Unasked, it fetches only where the client could. */
function scanDefaults(scope: Scope, root: string, chosen: ScheduleOptions): ScheduleOptions {
  checkFix(scope, root, chosen);
  const fetch = scope.runsCommands ? undefined : false;
  return { roots: [root], allow: undefined, fetch };
}
