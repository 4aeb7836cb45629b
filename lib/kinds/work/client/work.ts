import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import type { RunOptions, RunView } from "#engine";
import { given, isWithin, OutlastError, ofKind, oneLine, parseOptions, plural, UsageError } from "#engine";
import { begin, newRunId, userMessage } from "../../../client/begin.js";
import { resolveRun, view } from "../../../client/resolve.js";
import { environmentFor, type Session } from "../../../client/session.js";
import { checkSandbox, realFolder, sandboxMode, turnSpec } from "../../../client/spec.js";
import { branchOf } from "../../../client/worktree.js";
import { requireHere } from "../../../store/cluster.js";
import { gitAsUser } from "../../../system/git-user.js";
import { saveEnvironment } from "../../../system/handover.js";
import { fileNameOf, privateFolder } from "../../../system/home.js";
import { lacksLfs } from "../../../system/worktrees.js";
import { withinRoots } from "../../pattern/client/patterns.js";
import { DEFAULT_ATTEMPTS, termsSchema } from "../../pattern/client/terms.js";
import { titleOf } from "../board.js";
import type { WorkSetup } from "../model.js";
import { type WorkOptions, type WorkRequest, workFields } from "../options.js";
import { loadBoard } from "../queries/board.js";
import { checkTasks, type TaskDefinition } from "../tasks.js";
import { findStart, savedWorkOf } from "./repository.js";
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

const gateTerms = termsSchema.pick({ gate: true, gateTimeout: true, protect: true, maxIter: true });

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
    const {
      tasks: typed,
      file,
      text,
      goal,
      gate: typedGate,
      gateTimeout,
      protect = [],
      maxIter,
      parallel,
      base,
      branch: typedBranch,
      pr,
      setup: command,
      ...rest
    } = options;
    if ([typed, file, text, goal].filter((source) => source !== undefined).length !== 1)
      throw new UsageError("Give either a list of tasks or --goal.");
    const list = goal === undefined ? await this.read(options) : undefined;
    const tasks = list ? this.checked(list) : [];
    const asked = {
      gate: typedGate ?? list?.gate,
      gateTimeout,
      protect: [...(list?.protect ?? []), ...protect],
      maxIter,
    };
    const terms = parseOptions(gateTerms, asked);
    const own = parseOptions(workFields, { parallel, base, branch: typedBranch, pr });
    const { setup: usual, ...runOptions }: RunOptions = { ...given(this.defaults), ...given(rest), id };
    const refused = (["resume", "attach", "worktree", "readOnly", "kernel"] as const).find((name) => runOptions[name]);
    if (refused) throw new UsageError(`A work run takes no ${refused}.`);

    const env = session.environment().shell;
    const git = gitAsUser(env);
    const roots = (runOptions.roots ?? ["."]).map((root) => realFolder(session.cwd, root));
    const [folder = session.cwd] = roots;
    const branch = own.branch ?? branchOf(id);
    const start = await findStart(git, folder, branch, own.base);
    const { repository } = start;
    if (start.exists && !own.branch)
      throw new UsageError(`The branch ${branch} exists. Give another --id, or add to it with --branch ${branch}.`);
    const [kept] = await savedWorkOf(git, repository, id);
    if (kept) throw new UsageError(`${kept} holds the work of an earlier run ${id}. Give another --id.`);
    if (own.pr) await (await import("../../../system/pull-request.js")).checkPullRequest(repository, env);
    const { planBaseSetup } = await import("../../../system/base-setup.js");
    const { setupNotice } = await import("../../../system/worktree-setup.js");
    const { notice } = session;
    const planned = await planBaseSetup({
      repository,
      folder,
      commit: start.base,
      env,
      command: command ?? list?.setup ?? usual,
      sandbox: sandboxMode(session, session.environment().settings, runOptions),
      trustsCheckout,
      allowed: runOptions.allowHost ?? [],
      notice,
    });

    const lacks_lfs = (await lacksLfs(git, repository)) || undefined;
    const status = ["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"];
    const isDirty = !own.base && (await git(repository, status).catch(() => "")).length > 0;
    const from = start.exists
      ? `on top of ${branch}`
      : `on the new branch ${branch}, from ${own.base ?? start.baseBranch ?? "HEAD"}`;
    notice(
      `Tasks land ${from} (${start.base.slice(0, 10)}).${isDirty ? " Your uncommitted changes are not in it." : ""}`,
    );
    if (planned) notice(setupNotice(planned));
    for (const root of roots.filter((each) => !isWithin(repository, each)))
      notice(`${root} is outside that repository, so the tasks work on it in place.`);

    const setup: WorkSetup = {
      tasks,
      goal: goal === undefined ? undefined : userMessage(session, "goal", goal).text,
      repository,
      branch,
      base: start.base,
      worktrees: join(realpathSync.native(privateFolder(session.home.data, "worktrees")), `${fileNameOf(id)}+tasks`),
      gate: terms.gate,
      gate_timeout_ms: terms.gateTimeout,
      protect: (terms.protect ?? []).map((glob) => withinRoots(glob, { roots })),
      setup: planned,
      lacks_lfs,
      parallel: own.parallel,
      max_attempts: terms.maxIter ?? DEFAULT_ATTEMPTS,
      pull_request: own.pr ? { base: start.baseBranch } : undefined,
    };
    return { setup, runOptions };
  }
}
