import { ACTIVE, NotFoundError, type Run, type RunView, rootOf, UsageError } from "#engine";
import { mergeAdvice } from "../kinds/task/model.js";
import { viewWithWholePreviews } from "../store/previews.js";
import type { Store } from "../store/store.js";
import { gitWith } from "../system/git.js";
import { faultsView } from "./faults.js";
import { clientOf } from "./kinds.js";
import { replayView } from "./replay.js";
import type { Session } from "./session.js";
import { worktreeMergedInto } from "./worktree-merged.js";

const MAX_LISTED = 10;

/** `last` was given, but no run has been started from this folder. */
export class NoRunYet extends NotFoundError {}

/** An id, a unique prefix of one, or `last`. Any of those may be followed by a child's name, as in `last/docs`. */
export async function resolveRun(session: Session, name: string): Promise<Run> {
  const { runs } = await session.store();
  if (isNewest(name)) {
    const [newest] = await runs.list({ cwd: session.cwd, limit: 1, asides: false, beats: false });
    if (!newest) throw new NoRunYet(`No run has been started from ${session.cwd}. \`outlast ls\` lists all runs.`);
    return newest;
  }
  if (!name) throw new UsageError("The run's name is empty. Give an id, a prefix of one, or last.");
  const exact = await runs.find(name);
  if (exact) return exact;

  const top = rootOf(name);
  if (top && top !== name) {
    const { id } = await resolveRun(session, top);
    const child = await runs.find(id + name.slice(top.length));
    if (child) return child;
    throw new NotFoundError(
      `There is no run ${name}, or it has yet to start. \`outlast show ${id}\` has the parts of ${id}.`,
    );
  }

  const matches = await runs.startingWith(name);
  if (matches.length <= 1) return matches[0] ?? runs.get(name);
  const ids = matches.slice(0, MAX_LISTED).map((run) => run.id);
  throw new UsageError(
    `${name} could be ${ids.join(", ")}${matches.length > MAX_LISTED ? " and more" : ""}. Give more of the id.`,
  );
}

/** As `resolveRun`, but `last` passes over turns that took no step, such as a compaction, to the one before them. */
export async function resolveWork(session: Session, name: string): Promise<Run> {
  const run = await resolveRun(session, name);
  if (!isNewest(name) || run.steps > 0 || run.status !== "completed") return run;
  const turns = await (await session.store()).runs.turns(run.conversation);
  return turns.findLast(({ steps }) => steps > 0) ?? run;
}

export function isNewest(name: string): boolean {
  return name === "last" || name === "latest";
}

interface ViewOptions {
  /** The runs under it, if the caller has them. */
  below?: Run[];
  now?: number;
  /** It is one of many, so git is not asked whether it is merged. */
  listed?: boolean;
}

export async function view(store: Store, run: Run, { below, now, listed }: ViewOptions = {}): Promise<RunView> {
  const open = below ?? (run.waiting_below > 0 || run.outages_below ? await store.runs.below(run.id, ACTIVE) : []);
  const shown = {
    ...(await viewWithWholePreviews(store, run, open, now)),
    ...(await replayView(store, run)),
    ...(await faultsView(store, run)),
    ...(await clientOf(run).view?.(store, run)),
  };
  const { mergedInto = worktreeMergedInto } = clientOf(run);
  const merged_into = listed ? undefined : await mergedInto(store, run, gitWith(process.env), shown);
  if (!merged_into) return shown;
  const answer = shown.answer?.replace(mergeAdvice(run.id), () => `It is merged into ${merged_into}.`) ?? null;
  return { ...shown, merged_into, answer };
}
