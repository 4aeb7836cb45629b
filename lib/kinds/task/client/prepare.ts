// Checks the options of a run that has tasks under it, and settles where and how they work.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { given, isWithin, parseOptions, type RunOptions, UsageError } from "#engine";
import type { Session } from "../../../client/session.js";
import { realFolder, sandboxMode } from "../../../client/spec.js";
import { branchOf } from "../../../client/worktree.js";
import { gitAsUser } from "../../../system/git-user.js";
import { fileNameOf, privateFolder } from "../../../system/home.js";
import { lacksLfs } from "../../../system/worktrees.js";
import { withinRoots } from "../../pattern/client/patterns.js";
import { termsSchema } from "../../pattern/client/terms.js";
import { DEFAULT_ATTEMPTS } from "../../pattern/model.js";
import type { TaskTerms } from "../model.js";
import type { TaskOptions } from "../options.js";
import { findStart, type Start, savedWorkOf } from "./repository.js";

export const gateTerms = termsSchema.pick({ gate: true, gateTimeout: true, protect: true, maxIter: true });

const startFields = z.object({
  base: z.string().min(1, "must name a commit").optional(),
  branch: z.string().min(1, "must be a name").optional(),
});

/** What differs between the kinds of run that have tasks. */
interface Parent {
  /** As a sentence begins with it. */
  name: string;
  /** False for a caller that is not the user and can commit in their checkout. No file then gives the set-up a host. */
  trustsCheckout: boolean;
  /** Tells the user of the branch and the base. */
  opening(where: string): string;
  /** Throws if the run cannot start there. */
  check?(start: Start): Promise<void>;
}

export async function prepareTasks(
  session: Session,
  defaults: RunOptions,
  options: TaskOptions & { id: string },
  parent: Parent,
): Promise<{ terms: TaskTerms; runOptions: RunOptions; baseBranch?: string }> {
  const { gate, gateTimeout, protect, maxIter, base, branch: typedBranch, setup: command, ...rest } = options;
  const { id } = options;
  const asked = parseOptions(gateTerms, { gate, gateTimeout, protect, maxIter });
  const own = parseOptions(startFields, { base, branch: typedBranch });
  const { setup: usual, ...runOptions }: RunOptions = { ...given(defaults), ...given(rest) };
  const refused = (["resume", "attach", "worktree", "readOnly", "kernel"] as const).find((name) => runOptions[name]);
  if (refused) throw new UsageError(`${parent.name} takes no ${refused}.`);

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
  await parent.check?.(start);
  const { planBaseSetup } = await import("../../../system/base-setup.js");
  const { setupNotice } = await import("../../../system/worktree-setup.js");
  const { notice } = session;
  const planned = await planBaseSetup({
    repository,
    folder,
    commit: start.base,
    env,
    command: command ?? usual,
    sandbox: sandboxMode(session, session.environment().settings, runOptions),
    trustsCheckout: parent.trustsCheckout,
    allowed: runOptions.allowHost ?? [],
    notice,
  });

  const status = ["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"];
  const isDirty = !own.base && (await git(repository, status).catch(() => "")).length > 0;
  const from = start.exists
    ? `on top of ${branch}`
    : `on the new branch ${branch}, from ${own.base ?? start.baseBranch ?? "HEAD"}`;
  notice(
    parent.opening(`${from} (${start.base.slice(0, 10)})`) +
      (isDirty ? " Your uncommitted changes are not in it." : ""),
  );
  if (planned) notice(setupNotice(planned));
  for (const root of roots.filter((each) => !isWithin(repository, each)))
    notice(`${root} is outside that repository, so the tasks work on it in place.`);

  const terms: TaskTerms = {
    repository,
    branch,
    base: start.base,
    worktrees: join(realpathSync.native(privateFolder(session.home.data, "worktrees")), `${fileNameOf(id)}+tasks`),
    gate: asked.gate,
    gate_timeout_ms: asked.gateTimeout,
    protect: (asked.protect ?? []).map((glob) => withinRoots(glob, { roots })),
    setup: planned,
    lacks_lfs: (await lacksLfs(git, repository)) || undefined,
    max_attempts: asked.maxIter ?? DEFAULT_ATTEMPTS,
  };
  return { terms, runOptions, baseBranch: start.baseBranch };
}
