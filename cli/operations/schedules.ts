import { z } from "zod";
import { ForbiddenError, NotFoundError, oneLine } from "#engine";
import type { Note, ScheduleChoice, ScheduleOptions, ScheduleView } from "../../lib/client/index.js";
import {
  repositoryAt,
  repositoryMeant,
  repositoryOf,
  scheduleMeant,
  storedSchedules,
} from "../../lib/kinds/schedule/client/schedules.js";
import type { Schedule } from "../../lib/kinds/schedule/model.js";
import { scheduleOptionsSchema } from "../../lib/kinds/schedule/options.js";
import { defineOperation, type Operation } from "./operation.js";
import { LIBRARY_ONLY, OptionArguments } from "./options.js";
import { startingIn } from "./own-client.js";
import { ASSISTANTS_LIMIT } from "./runs.js";
import { nonEmpty, runSchema } from "./schemas.js";
import type { Scope } from "./scope.js";

/** As `outlast notes` has it. */
const USERS_LIMIT = 200;

const root = nonEmpty.optional().describe("The schedule's repository, if several have the name");

export const scheduleSchema = z.looseObject({
  name: z.string(),
  repository: z.string(),
  status: z.enum(["active", "running", "paused"]),
  next_fire_at: z.string().nullable(),
  running: z.string().nullable().describe("The id of the run that is at work"),
});

async function visibleSchedules(scope: Scope): Promise<Schedule[]> {
  return (await storedSchedules(scope.session)).filter(({ spec }) => scope.inPerson || scope.contains(spec));
}

export const listSchedules = defineOperation({
  name: "list_schedules",
  description: "The schedules, soonest first.",
  route: "GET /schedules",
  input: z.strictObject({}),
  output: z.array(scheduleSchema),
  right: "read",
  group: "schedules",
  async run(_, { scope }) {
    const visible = await visibleSchedules(scope);
    const isVisible = ({ name, repository }: ScheduleView): boolean =>
      visible.some((schedule) => schedule.name === name && repositoryOf(schedule) === repository);
    return (await scope.outlast.schedules.list()).filter(isVisible);
  },
});

export const listNotes = defineOperation({
  name: "list_notes",
  description: "What scheduled runs have found, newest first.",
  route: "GET /notes",
  input: z.strictObject({
    schedule: nonEmpty.optional(),
    root,
    limit: z.int().min(1).optional(),
    news: z.boolean().optional().describe("Leave out the beats that found nothing, as is always done for an assistant"),
  }),
  output: z.array(z.looseObject({ schedule: z.string(), folder: z.string(), run: z.string(), text: z.string() })),
  right: "read",
  group: "schedules",
  common: ["schedule", "limit"],
  async run({ schedule, root, limit: asked, news }, { scope }) {
    const { outlast, session } = scope;
    if (scope.inPerson) return outlast.notes.list({ schedule, root, limit: asked ?? USERS_LIMIT, quiet: !news });
    const limit = Math.min(asked ?? ASSISTANTS_LIMIT, 100);
    const { runs } = await session.store();
    const seen: Note[] = [];
    // The name is settled among the notes that are visible, since an error would name other repositories.
    for (const note of await outlast.notes.list({ root, quiet: false })) {
      if (schedule !== undefined && note.schedule !== schedule) continue;
      // A note names only the first of its beat's folders.
      const beat = await runs.find(note.run);
      if (beat ? scope.contains(beat.spec) : scope.holds(note.folder)) seen.push(note);
      if (schedule === undefined && seen.length === limit) break;
    }
    if (schedule === undefined || root !== undefined) return seen.slice(0, limit);
    const living = (await visibleSchedules(scope)).filter(({ name }) => name === schedule).map(repositoryOf);
    const owners = seen.map(({ folder }) => repositoryAt(folder));
    const meant = repositoryMeant(schedule, [...living, ...owners], { cwd: session.cwd });
    return seen.filter((_, index) => owners[index] === meant).slice(0, limit);
  },
});

const ofSchedule = new OptionArguments<ScheduleOptions>(
  "add_schedule",
  scheduleOptionsSchema.omit({ ...LIBRARY_ONLY, questions: true }).shape,
);

// Changes need the right to write, because a schedule keeps spending after its client disconnects.
export const addSchedule = defineOperation({
  name: "add_schedule",
  description: "Run a task, a reminder, a watch or else a scan, again and again. Each leaves a note.",
  route: "POST /schedules",
  input: z.strictObject({ name: nonEmpty, ...ofSchedule.fields }),
  output: scheduleSchema,
  right: "write",
  group: "schedules",
  common: ["name", "every", "task"],
  async run(args, { scope }) {
    const chosen = await ofSchedule.read(scope, args);
    const { task, remind, url, search, folder, roots = [scope.roots.first] } = chosen;
    const own = task || remind || url || search || folder ? {} : scanDefaults(scope, String(roots[0]), chosen);
    return startingIn(scope, roots, ({ schedules }) =>
      schedules.add(args.name, { ...scope.options, ...own, ...chosen }),
    );
  },
});

/** A scan reads one repository, and its reviewers run no commands. Unasked, it fetches only where the caller could. */
function scanDefaults(scope: Scope, root: string, { fix }: ScheduleOptions): ScheduleOptions {
  if (fix) scope.requireRepository(root, "fix");
  return { roots: [root], allow: undefined, fetch: scope.runsCommands ? undefined : false };
}

export const SCHEDULE_ACTIONS = ["trigger", "pause", "resume", "remove"] as const;
type Action = (typeof SCHEDULE_ACTIONS)[number];

/** Settles which schedule is meant, and that the caller may do this to it. */
export async function chooseSchedule(
  scope: Scope,
  action: Action,
  { name, root }: { name: string; root?: string },
): Promise<ScheduleChoice> {
  const schedule = scheduleMeant(name, await visibleSchedules(scope), { cwd: scope.session.cwd, root });
  const where = scope.inPerson ? "" : " in this server's folders";
  if (!schedule) throw new NotFoundError(`There is no schedule ${oneLine(name, 100)}${where}.`);
  const { spec, task } = schedule;
  const isCovered = scope.covers(spec) && (task.kind !== "scan" || scope.coversFixes(spec, task.setup));
  if ((action === "trigger" || action === "resume") && !isCovered)
    throw new ForbiddenError(`${name} may do more than this server may, so only the command line can ${action} it.`);
  if (action === "trigger" && !scope.contains(spec))
    throw new ForbiddenError(`${name} is outside this server's folders, so it cannot start a run there.`);
  return { root: repositoryOf(schedule) };
}

export const triggerSchedule = defineOperation({
  name: "trigger_schedule",
  description: "Start a beat now, or get the one that is at work. Other fields, such as a webhook's, are ignored.",
  route: "POST /schedules/{name}/trigger",
  input: z.object({ name: nonEmpty, root }),
  output: runSchema,
  right: "write",
  run: async (args, { scope }) =>
    scope.outlast.schedules.start(args.name, await chooseSchedule(scope, "trigger", args)),
});

function changing(action: Exclude<Action, "trigger">, description: string): Operation {
  return defineOperation({
    name: `${action}_schedule`,
    description,
    route: `POST /schedules/{name}/${action}`,
    input: z.strictObject({ name: nonEmpty, root }),
    output: scheduleSchema,
    right: "write",
    run: async (args, { scope }) =>
      scope.outlast.schedules[action](args.name, await chooseSchedule(scope, action, args)),
  });
}

export const pauseSchedule = changing("pause", "Hold a schedule. A beat that is running finishes.");
export const resumeSchedule = changing("resume", "Carry on with a paused schedule.");
export const removeSchedule = changing("remove", "Remove a schedule, and stop its running beat. Its notes stay.");
