import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isActive, isWithin, type Run, type TurnSpec, type Workspace } from "#engine";
import { FIRST_SETUP, isSetUp } from "../../store/setups.js";
import type { Session } from "../session.js";
import { beginInWorkspace } from "../worktree.js";
import { turnAt } from "./memory.js";

const POLL_MS = 100;

export interface WorktreeInfo {
  path: string;
  branch: string;
  /** A run that worked in it, for `changes.merge(run)`. */
  run: string;
}

interface NewCall {
  id: string;
  spec: TurnSpec;
  signal: AbortSignal | undefined;
}

/** The one git worktree that an agent's calls share, so that a gate or a review sees what a `do` changed. */
export class AgentWorktree {
  /** The runs in it, oldest first. Calls begin one at a time, since the first makes it. */
  private runs: Promise<Run[]> = Promise.resolve([]);

  constructor(private readonly options: { setup?: string; resume?: string }) {}

  /** Has `begin` store the call's run, with a spec that is in the worktree. */
  begin(session: Session, call: NewCall, begin: (spec: TurnSpec) => Promise<Run>): Promise<Run> {
    const before = this.runs;
    const begun = before.then((runs) => this.beginAfter(session, runs.at(-1), call, begin));
    this.runs = begun.then(
      async (run) => (run.spec.workspace ? [...(await before), run] : before),
      () => before,
    );
    return begun;
  }

  /** A script that is run again finds its worktree through its earlier runs. */
  adopt(run: Run): void {
    if (run.spec.workspace) this.runs = this.runs.then((runs) => [...runs, run]);
  }

  async workspace(): Promise<Workspace | undefined> {
    return (await this.runs).at(-1)?.spec.workspace;
  }

  async info(session: Session): Promise<WorktreeInfo | undefined> {
    const { runs } = await session.store();
    const current = await Promise.all((await this.runs).map(({ id }) => runs.find(id)));
    // A merge takes its commit's message from that run's conversation.
    const run = current.findLast((each) => each?.files_changed.length) ?? current.findLast(Boolean);
    const { path, branch } = run?.spec.workspace ?? {};
    return run && path && branch ? { path, branch, run: run.id } : undefined;
  }

  private async beginAfter(
    session: Session,
    last: Run | undefined,
    { id, spec, signal }: NewCall,
    begin: (spec: TurnSpec) => Promise<Run>,
  ): Promise<Run> {
    const { setup, resume } = this.options;
    const earlier = last ?? (await turnAt(session, resume === undefined ? undefined : { resume }));
    const workspace = earlier?.spec.workspace;
    if (!earlier || !workspace) {
      // It is set up even by a call that only reads, since later ones may run tests.
      const turn = { id, spec: { ...spec, read_only: undefined }, options: { worktree: true, setup }, earlier };
      return beginInWorkspace(session, turn, (placed) => begin({ ...placed, read_only: spec.read_only }));
    }
    const store = await session.store();
    const installer = workspace.setup?.run;
    const isInstalling = async (run: string): Promise<boolean> => {
      const found = await store.runs.find(run);
      return found !== undefined && isActive(found) && !(await isSetUp(store, run, FIRST_SETUP));
    };
    while (installer && (await isInstalling(installer))) await sleep(POLL_MS).then(() => signal?.throwIfAborted());
    const roots = spec.roots.map((root) => pathIn(workspace, root));
    return beginInWorkspace(session, { id, spec: { ...spec, roots }, options: { roots }, earlier }, begin);
  }
}

/** The worktree's counterpart of a path in its repository. Any other path stays as it is. */
export function pathIn(workspace: Workspace | null | undefined, path: string): string {
  if (!workspace?.repository || isWithin(workspace.path, path) || !isWithin(workspace.repository, path)) return path;
  return join(workspace.path, relative(workspace.repository, path));
}
