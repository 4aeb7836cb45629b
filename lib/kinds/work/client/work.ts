import { resolve } from "node:path";
import type { RunOptions, RunView } from "#engine";
import { isWithin, OutlastError, ofKind, oneLine, parseOptions, plural, UsageError } from "#engine";
import { begin, newRunId, userMessage } from "../../../client/begin.js";
import { resolveRun, view } from "../../../client/resolve.js";
import { environmentFor, type Session } from "../../../client/session.js";
import { checkSandbox, realFolder, turnSpec } from "../../../client/spec.js";
import { requireHere } from "../../../store/cluster.js";
import { saveEnvironment } from "../../../system/handover.js";
import { gateTerms, prepareTasks } from "../../task/client/prepare.js";
import { titleOf } from "../board.js";
import type { WorkSetup } from "../model.js";
import { type WorkOptions, type WorkRequest, workFields } from "../options.js";
import { loadBoard } from "../queries/board.js";
import { checkTasks, type TaskDefinition } from "../tasks.js";
import type { TaskFile } from "./task-file.js";

/** What a run would do. */
export interface WorkPlan extends Pick<WorkSetup, "tasks" | "branch" | "base" | "parallel" | "protect"> {
  goal: string | null;
  gate: string | null;
  setup: string | null;
  setup_hosts: string[];
}

export interface WorkCaller {
  /** False for a caller that is not the user and can commit in their checkout. No file then gives the set-up a host. */
  trustsCheckout?: boolean;
}

/** Starts runs that take a list of tasks to a branch. */
export class Work {
  constructor(
    private readonly session: Session,
    private readonly defaults: RunOptions,
  ) {}

  /** Returns once the run is stored and a worker is up. With the `id` of a run of the same tasks, it starts nothing. */
  async start(options: WorkOptions, caller: WorkCaller = {}): Promise<RunView> {
    const { session } = this;
    const store = await session.store();
    const id = options.id ?? newRunId();
    const existing = await store.runs.find(id);
    if (existing) {
      if (existing.kind !== "work" || !(await this.isSame(await store.journal.setupOf(existing), options)))
        throw new UsageError(`Run ${id} exists, and is not for these tasks in this repository. Give another --id.`);
      session.notice(`Run ${id} exists, so nothing new was started.`);
      return view(store, existing);
    }

    const { setup, runOptions } = await this.prepare(id, options, caller);
    if (setup.gate === undefined && (setup.goal || setup.tasks.some(({ gate }) => !gate)))
      throw new UsageError(
        'Give the command that each commit must pass, as in --gate "npm test". With --gate true, nothing is checked.',
      );
    const spec = await turnSpec(session, { ...runOptions, approve: runOptions.approve ?? "auto" });
    await checkSandbox(session, spec, { hasGate: true });
    const { tasks, goal } = setup;
    const title = oneLine(
      goal ?? `${plural(tasks.length, "task")}: ${tasks.map(({ task }) => titleOf(task)).join(" · ")}`,
      120,
    );
    return view(store, await begin(session, { id, started: { kind: "work", title, spec, setup } }));
  }

  /** Checks the options as `start` does, and starts nothing. It needs no model. */
  async plan(options: WorkOptions): Promise<WorkPlan> {
    const { tasks, goal, branch, base, parallel, protect, gate, setup } = (
      await this.prepare(options.id ?? "RUN", options)
    ).setup;
    const commands = { gate: gate ?? null, setup: setup?.command ?? null, setup_hosts: setup?.hosts ?? [] };
    return { tasks, goal: goal ?? null, branch, base, parallel, protect, ...commands };
  }

  /** Gives more tasks to a run. One that has completed or failed carries on with them. */
  async add(name: string, request: Omit<WorkRequest, "goal">): Promise<RunView> {
    const { session } = this;
    const store = await session.store();
    const found = await resolveRun(session, name);
    if (found.kind !== "work")
      throw new UsageError(`Run ${found.id} was not started by \`outlast work\`, so it takes no tasks.`);
    requireHere(store, found, "add tasks to it");
    const { setup, entries } = await loadBoard(store, found);
    const list = await this.read(
      request,
      entries.map(({ definition }) => definition.id),
    );
    if (entries.length === 0) throw new OutlastError(`Run ${found.id} has no approved list of tasks yet.`);
    const differs =
      (list.gate ?? setup.gate) !== setup.gate || (list.setup ?? setup.setup?.command) !== setup.setup?.command;
    if (differs || list.protect?.some((glob) => !setup.protect.includes(glob)))
      throw new UsageError(
        `Run ${found.id} keeps the gate, setup and protect that it began with. Take them out of the file.`,
      );
    const tasks = this.checked(
      list,
      entries.map(({ definition }) => definition),
    );
    const ungated = setup.gate === undefined && tasks.find(({ gate }) => !gate);
    if (ungated) throw new UsageError(`Run ${found.id} has no common gate, so the task ${ungated.id} needs its own.`);

    const run = await store.journal.inTree({ run: found.id }, async (writer) => {
      const now = await writer.runs.get(found.id);
      const listed = await writer.append(now, { type: "tasks_added", key: `after ${entries.length}`, tasks });
      if (listed.added.length === 0)
        throw new OutlastError(`Other tasks have just been added to run ${now.id}. Try again.`);
      const carriesOn = ["running", "completed"].includes(now.status) || now.why?.code === "goal_missed";
      if (carriesOn && now.status !== "running") saveEnvironment(store.home, now.id, environmentFor(session, now.spec));
      if (!carriesOn)
        session.notice(`Run ${now.id} is ${now.status}. The tasks start after \`outlast resume ${now.id}\`.`);
      const resumed = carriesOn && !now.stopping ? [{ type: "resumed", limits: {} } as const] : [];
      return (await writer.append(listed.run, ...resumed)).run;
    });
    if (run.status === "running") await session.service.start();
    return view(store, ofKind(run, "work"));
  }

  private async isSame({ repository, goal, tasks }: WorkSetup, options: WorkOptions): Promise<boolean> {
    const { session } = this;
    const [root = "."] = options.roots ?? this.defaults.roots ?? [];
    if (!isWithin(repository, realFolder(session.cwd, root))) return false;
    if (options.goal !== undefined) return userMessage(session, "goal", options.goal).text === goal;
    return JSON.stringify(this.checked(await this.read(options))) === JSON.stringify(tasks);
  }

  private async read({ tasks = [], file, text }: WorkRequest, existing: string[] = []): Promise<TaskFile> {
    if (file === undefined && text === undefined) return { tasks: tasks as TaskFile["tasks"], notes: [] };
    const { parseTaskFile, readTaskFile } = await import("./task-file.js");
    const list =
      file === undefined
        ? parseTaskFile(String(text), undefined, existing)
        : readTaskFile(resolve(this.session.cwd, file), existing);
    for (const note of list.notes) this.session.notice(note);
    return list;
  }

  private checked({ tasks }: TaskFile, existing: TaskDefinition[] = []): TaskDefinition[] {
    return checkTasks(tasks, existing).map((task) => ({
      ...task,
      task: userMessage(this.session, `task ${task.id}`, task.task).text,
      gate: task.gate && parseOptions(gateTerms, { gate: task.gate }).gate,
    }));
  }

  private async prepare(
    id: string,
    options: WorkOptions,
    { trustsCheckout = true }: WorkCaller = {},
  ): Promise<{ setup: WorkSetup; runOptions: RunOptions }> {
    const { session } = this;
    const { tasks: typed, file, text, goal, parallel, pr, ...rest } = options;
    if ([typed, file, text, goal].filter((source) => source !== undefined).length !== 1)
      throw new UsageError("Give either a list of tasks or --goal.");
    const list = goal === undefined ? await this.read(options) : undefined;
    const tasks = list ? this.checked(list) : [];
    const own = parseOptions(workFields, { parallel, pr });
    const asked = {
      ...rest,
      id,
      gate: rest.gate ?? list?.gate,
      protect: [...(list?.protect ?? []), ...(rest.protect ?? [])],
      setup: rest.setup ?? list?.setup,
    };
    const { terms, runOptions, baseBranch } = await prepareTasks(session, this.defaults, asked, {
      name: "A work run",
      trustsCheckout,
      opening: (where) => `Tasks land ${where}.`,
      async check({ repository }) {
        const env = session.environment().shell;
        if (own.pr) await (await import("../../../system/pull-request.js")).checkPullRequest(repository, env);
      },
    });
    const setup: WorkSetup = {
      ...terms,
      tasks,
      goal: goal === undefined ? undefined : userMessage(session, "goal", goal).text,
      parallel: own.parallel,
      pull_request: own.pr ? { base: baseBranch } : undefined,
    };
    return { setup, runOptions };
  }
}
