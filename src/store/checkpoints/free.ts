import { existsSync, rmSync } from "node:fs";
import type { Variables } from "../../core/models.js";
import type { Run } from "../../core/run.js";
import type { Store } from "../store.js";
import { gitWith, line } from "./git.js";
import { refsOf, shadowOf } from "./shadow.js";

/** Frees the checkpoints of a top-level run that has ended. Call it before the run's rows are deleted. */
export async function freeFiles(store: Store, run: Run, env: Variables): Promise<void> {
  const git = gitWith(env);
  const tree = [run, ...(await store.runs.below(run.id))];
  for (const root of new Set(tree.flatMap(({ spec }) => spec.roots))) {
    const shadow = shadowOf(store.home, root);
    if (!existsSync(shadow)) continue;
    const own = { variables: { GIT_DIR: shadow } };
    const input = await git(shadow, ["for-each-ref", "--format=delete %(refname)", refsOf(run.id)], own);
    if (input.length === 0) continue;
    await git(shadow, ["update-ref", "--stdin"], { ...own, input });
    const isShared = line(await git(shadow, ["for-each-ref", "--count=1"], own)) !== "";
    const isBusy = (await store.runs.active()).some(({ spec }) => spec.roots.includes(root));
    // The hour spares the objects of a snapshot that is being taken.
    if (isShared || isBusy) await git(shadow, ["prune", "--expire=1.hour.ago"], own);
    else rmSync(shadow, { recursive: true, force: true });
  }
}
