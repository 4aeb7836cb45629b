import { join, relative } from "node:path";
import { isWithin, type Run, type Workspace, type WorktreeSetup } from "#engine";
import { encodeName, gitWith } from "../system/git.js";
import { planSetup } from "../system/worktree-setup.js";
import { commitAt, type RootState } from "./fork-files.js";
import type { Session } from "./session.js";

interface ForkSetup {
  source: Run;
  workspace: Workspace & { repository: string };
  /** The fork's first root. */
  root: string;
  command: string | undefined;
  /** The roots as the source's conversation found them. */
  originals(): Promise<RootState[]>;
}

/** The forked files and their commits are an agent's work, so the hosts come from what the first run began with. */
export async function planForkSetup(session: Session, fork: ForkSetup): Promise<WorktreeSetup | undefined> {
  const { source, workspace, root, command } = fork;
  const { repository } = workspace;
  const env = session.environment().shell;
  const folder = join(repository, relative(workspace.path, root));
  const request = {
    repository,
    folder,
    env,
    command,
    sandbox: source.spec.sandbox,
    notice: (text: string) => session.notice(text),
  };
  if (source.spec.workspace?.repository) {
    const earlier = source.spec.workspace.setup;
    if (command === undefined) return earlier;
    const typed = await planSetup({ ...request, commit: "HEAD", trusts: async () => false });
    return (
      typed && {
        ...typed,
        locks: earlier?.locks,
        hosts: [...new Set([...typed.hosts, ...(earlier?.hosts ?? [])])].sort(),
      }
    );
  }

  const states = await fork.originals();
  const commit = states[0] && (await commitAt(gitWith(env), repository, states[0]));
  // A command can give its commit any date, so each file is compared with Outlast's own copy.
  const trusts = async (name: string, text: string): Promise<boolean> => {
    const path = join(repository, name);
    const state = states.find(({ repo }) => isWithin(repo.root, path));
    const wanted = state && encodeName(relative(state.repo.root, path));
    const version = state?.entries.find(([each]) => each === wanted)?.[1];
    return Boolean(state && version && String(await state.repo.read(version)) === text);
  };
  return planSetup({ ...request, commit: commit ?? "HEAD", trusts });
}
