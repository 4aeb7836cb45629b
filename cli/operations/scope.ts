import {
  type ApprovalMode,
  accessOf,
  ForbiddenError,
  harnessOf,
  isWithin,
  isWithinAny,
  NotFoundError,
  oneLine,
  parseModel,
  type Run,
  reachesNoFurther,
  ToolError,
  type TurnSpec,
  UsageError,
  type Variables,
} from "#engine";
import { DirectTools, Roots } from "../../activities/tools/mcp/server/index.js";
import { Outlast, type RunOptions } from "../../lib/client/index.js";
import { isNewest, resolveRun } from "../../lib/client/resolve.js";
import { mcpServersFor, Session } from "../../lib/client/session.js";
import { chosenModel, specOf } from "../../lib/client/spec.js";
import { OUTSIDE_MODEL } from "../../lib/kinds/fleet/members.js";
import type { ScanSetup } from "../../lib/kinds/scan/model.js";
import { findCheckoutTop } from "../../lib/system/git.js";

const PERMISSIVENESS: Record<ApprovalMode, number> = { off: 0, ask: 1, auto: 2, none: 3 };

export interface ScopeOptions {
  env: Variables;
  write: boolean;
  /** The caller is the user, and not an assistant. */
  inPerson?: boolean;
  /** From the server's flags. */
  runs: RunOptions;
  onNotice(text: string): void;
}

/**
 * All that a server's callers may reach. No argument of a call widens it. An assistant has the server's folders and its
 * mode. The user in person sees and steers everything, and only new work is kept to the folders.
 */
export class Scope {
  readonly inPerson: boolean;
  readonly env: Variables;
  readonly write: boolean;
  /** Both work from the first root, wherever a client happened to start the server. */
  readonly outlast: Outlast;
  readonly session: Session;
  /** What every run that a client starts is given. */
  readonly options: RunOptions;
  /** The rights of such a run, and so of the tools that a client calls directly. */
  readonly spec: TurnSpec;
  readonly roots: Roots;
  readonly tools: DirectTools;

  static inPerson(options: Omit<ScopeOptions, "write" | "inPerson">): Scope {
    return new Scope({ ...options, write: true, inPerson: true });
  }

  constructor({ env, write, inPerson = false, runs, onNotice }: ScopeOptions) {
    if (runs.approve && !write && runs.approve !== "off")
      throw new UsageError(`--approve ${runs.approve} needs --write. Without it there is nothing to approve.`);
    const launched = new Session(process.cwd(), env, onNotice);
    const { settings, shell } = launched.environment();
    const named = (model: string | undefined): string | undefined =>
      model && chosenModel(launched, settings, model).name;
    const options: RunOptions = {
      ...runs,
      model: named(runs.model),
      fallbackModel: named(runs.fallbackModel),
      // An assistant's own prompt for the call that starts a run is the approval.
      ...(!inPerson && { approve: write ? (runs.approve ?? "auto") : "off", readOnly: !write, fixedRoots: true }),
    };
    // Direct tools are called by the client's own model, so a server with no key still starts.
    this.spec = specOf(launched, settings, { ...options, model: OUTSIDE_MODEL });
    this.options = { ...options, roots: this.spec.roots };
    this.write = write;
    this.inPerson = inPerson;
    this.env = env;
    this.roots = new Roots(this.spec, launched.home, shell.HOME);
    this.session = new Session(this.roots.first, env, onNotice);
    this.tools = new DirectTools(this.session, this.spec, this.roots);
    this.outlast = new Outlast({ cwd: this.roots.first, env, onNotice });
  }

  /** Whether a client may edit and run commands unasked. Under `--approve ask`, the approvals are the user's alone. */
  get runsCommands(): boolean {
    return this.inPerson || this.options.approve === "auto" || this.options.approve === "none";
  }

  /** Whether those commands reach all that the user's do. */
  get isUnconfined(): boolean {
    return this.inPerson || (this.runsCommands && this.spec.sandbox === "process");
  }

  /** For what takes the folder's repository as a whole, such as a branch. Where there is none, the work itself says so. */
  requireRepository(folder: string, what: string): void {
    const repository = this.inPerson ? undefined : findCheckoutTop(folder);
    if (repository && !this.holds(repository))
      throw new ForbiddenError(
        `This server has only a part of its repository. ${what} needs \`--root ${repository}\`.`,
      );
  }

  /** The real path, which must be within the roots. `name` is the argument's. */
  inside(name: string, path: string): string {
    try {
      const real = this.roots.nonSecret(path);
      if (this.holds(real)) return real;
    } catch (error) {
      throw error instanceof ToolError ? new ForbiddenError(`${name}: ${error.message}`) : error;
    }
    throw new ForbiddenError(
      `${name} must lie within ${this.spec.roots.join(", ")}, and ${oneLine(path, 200)} is outside.`,
    );
  }

  holds(folder: string): boolean {
    return isWithinAny(this.spec.roots, folder);
  }

  contains({ roots, cwd, workspace }: TurnSpec): boolean {
    // A worktree stands for its repository, and a fleet, which has no folder, for the one it was started from.
    const folders = roots.map((root) =>
      workspace && isWithin(workspace.path, root) ? (workspace.repository ?? cwd) : root,
    );
    return (folders.length > 0 ? folders : [cwd]).every((folder) => this.holds(folder));
  }

  /** Whether an agent with this spec can do nothing that the server's own could not. */
  covers(theirs: TurnSpec): boolean {
    if (this.inPerson) return true;
    const ours = this.spec;
    if (harnessOf(theirs) && accessOf(theirs) !== "lent") return false;
    const among = (some: string[], all: string[]): boolean => some.every((item) => all.includes(item));
    const reads = (ours.read_outside || !theirs.read_outside) && (ours.web || !theirs.web);
    if (!reads || !reachesNoFurther(theirs, ours) || !among(theirs.hosts, ours.hosts)) return false;
    if (!among(theirs.pass_env ?? [], ours.pass_env ?? [])) return false;
    // An editor's terminal is outside the sandbox, and the MCP servers that it adds reach anywhere.
    if (theirs.host) return false;
    // A script's own loop is not confined to any folder.
    if (theirs.backends) return false;
    // A coding sweep has no folder itself, but its trials run commands, perhaps on another harness.
    if (theirs.hidden) return false;
    if (theirs.kernel && theirs.kernel !== ours.kernel) return false;
    if (theirs.mcp_servers && !among(theirs.mcp_servers, Object.keys(mcpServersFor(this.session, ours)))) return false;
    if (theirs.read_only) return true;
    const opensFolders = !theirs.fixed_roots && PERMISSIVENESS[theirs.approve] > PERMISSIVENESS.ask;
    const isLooser =
      theirs.sandbox !== ours.sandbox && ours.sandbox !== "process" && /auto|process/.test(theirs.sandbox);
    // A fleet has no files, and all that it runs is Python.
    if (theirs.roots.length === 0) return !isLooser && (this.write || theirs.sandbox !== "process");
    return (
      this.write &&
      !opensFolders &&
      !isLooser &&
      PERMISSIVENESS[theirs.approve] <= PERMISSIVENESS[ours.approve] &&
      (PERMISSIVENESS[ours.approve] > PERMISSIVENESS.ask || among(theirs.allow, ours.allow))
    );
  }

  /** A scan's spec is read-only, but its fixes edit and run commands. Only under fixed roots is no lock file trusted. */
  coversFixes(spec: TurnSpec, { fix, repository }: ScanSetup): boolean {
    if (!fix || this.inPerson) return true;
    const isSetUpConfined = fix.setup === "" || (fix.setup === undefined && Boolean(spec.fixed_roots));
    const mayRun = this.runsCommands && this.covers({ ...spec, read_only: false });
    return mayRun && this.holds(repository) && (isSetUpConfined || this.isUnconfined);
  }

  /** By its whole id, or `last`. A prefix is not taken, since its error would name other folders' runs. */
  async run(name: string): Promise<Run> {
    const { runs } = await this.session.store();
    const run = isNewest(name) ? await resolveRun(this.session, name) : await runs.find(name);
    if (run && (await this.isVisible(run))) return run;
    const where = this.inPerson ? "" : " in this server's folders. list_runs lists them";
    throw new NotFoundError(`There is no run ${oneLine(name, 100)}${where}.`);
  }

  /** A run that the client may also steer. Steering one with more rights would give the client those rights. */
  async steerable(name: string): Promise<Run> {
    const run = await this.run(name);
    const scan = run.kind === "scan" && (await (await this.session.store()).journal.setupOf(run));
    if (this.covers(run.spec) && (!scan || this.coversFixes(run.spec, scan))) return run;
    throw new ForbiddenError(`Run ${run.id} may do more than this server may, so only the command line can steer it.`);
  }

  /** The end of the named run's conversation. A new turn reads all of it, so every turn must be visible. */
  async lastTurn(name: string): Promise<Run> {
    let last = await this.run(name);
    for (const { id } of await (await this.session.store()).runs.turns(last.conversation)) last = await this.run(id);
    return last;
  }

  /** Top-level runs, newest first. */
  async runs(filter: { statuses?: Run["status"][]; beats?: boolean; limit: number }): Promise<Run[]> {
    const seen: Run[] = [];
    for (const run of await (await this.session.store()).runs.list({ statuses: filter.statuses, beats: filter.beats }))
      if ((await this.isVisible(run)) && seen.push(run) === filter.limit) break;
    return seen;
  }

  /** A scripted model is a file, which a client must not be able to read by naming it. */
  checkModel(typed: string): void {
    if (this.inPerson) return;
    const { provider, id } = parseModel(typed);
    if (provider === "script") this.roots.readable(id);
    if (provider === "replay") throw new ForbiddenError("A replay can only be the model of a new turn or until.");
    if (provider === "harness") throw new ForbiddenError("This server cannot keep another harness within its folders.");
  }

  async close(): Promise<void> {
    await Promise.all([this.outlast.close(), this.session.close()]);
  }

  private async isVisible({ spec }: Run): Promise<boolean> {
    if (this.inPerson) return true;
    const subject = spec.about && (await (await this.session.store()).runs.find(spec.about.run));
    return this.contains(spec) && (!subject || (await this.isVisible(subject)));
  }
}
