import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { hasEnded, type Run, type Variables } from "#engine";
import type { Store } from "../../store/store.js";
import { fileNameOf, type Home, namesInFolder, privateFolder } from "../home.js";
import { rootsOf } from "./history.js";
import { LatestFile } from "./latest.js";
import { whilePruning, whileRestoring } from "./lock.js";
import { GitDirectory, refsOf } from "./objects.js";
import { CheckpointRepo, checkpointRepoPath } from "./repo.js";
import { versionNow } from "./restore.js";
import { UndoRecords } from "./undo.js";

/**
 * Frees the checkpoints of a top-level run that has ended. Call it before the run's rows are deleted.
 * Gives the folder where it has saved what an undo replaced, if any of that may be a person's.
 */
export async function freeFiles(store: Store, run: Run, env: Variables): Promise<string | undefined> {
  const { home } = store;

  const roots = (await rootsOf(store, run)).filter((root) => existsSync(join(checkpointRepoPath(home, root), "HEAD")));
  if (roots.length === 0) return undefined;
  return whileRestoring(home, () =>
    whilePruning(home, async () => {
      // It may have been resumed since it was chosen.
      if (!(await store.runs.tree(run.id)).every(hasEnded)) return undefined;
      const saved = await saveReplaced(home, env, run, roots);
      for (const root of roots) {
        const directory = new GitDirectory(home, checkpointRepoPath(home, root), env, [root]);
        new LatestFile(directory, run.id).remove();
        const deletions = await directory.git(["for-each-ref", "--format=delete %(refname)", refsOf(run.id)]);
        if (deletions.length === 0) continue;
        // The index would keep the files of the last snapshot, which may be this run's.
        rmSync(directory.path("index"), { force: true });
        await directory.git(["update-ref", "--stdin"], {}, deletions);
        await prune(directory);
      }
      return saved;
    }),
  );
}

/** Frees objects that no run's checkpoints refer to, which an interrupted removal leaves behind. */
export async function pruneAll(home: Home, env: Variables): Promise<void> {
  const all = join(home.data, "checkpoints");
  for (const name of namesInFolder(all))
    await whilePruning(home, () => prune(new GitDirectory(home, join(all, name), env)));
}

async function prune(directory: GitDirectory): Promise<void> {
  if (directory.exists && (await directory.git(["for-each-ref", "--count=1"])).length > 0) {
    directory.beginGeneration();
    await directory.git(["repack", "-a", "-d", "-n", "--quiet"]);
    await directory.git(["prune", "--expire=now"]);
  } else {
    // HEAD is removed first, since its presence means that the repository is complete.
    for (const name of ["HEAD", "index", "latest", ""]) rmSync(directory.path(name), { recursive: true, force: true });
  }
}

/** A person may have saved a file while a command ran, and then an undo has left its only copy in the checkpoints. */
async function saveReplaced(home: Home, env: Variables, run: Run, roots: string[]): Promise<string | undefined> {
  let folder: string | undefined;
  for (const [index, root] of roots.entries()) {
    const repo = new CheckpointRepo(home, root, env);
    for (const [count, { files }] of (await UndoRecords.all(repo, run.id)).entries()) {
      // An edit through an editor saves what the person had typed there too.
      const replaced = files.filter(
        (change) =>
          (change.byCommand || run.spec.host) && change.before && !isDeepStrictEqual(versionNow(change), change.before),
      );
      if (replaced.length === 0) continue;
      // With its time, because a run's name can be used again.
      folder ??= privateFolder(privateFolder(home.data, "undone"), `${fileNameOf(run.id)}-${run.created_at}`);
      const name = index + count === 0 ? basename(root) : `${basename(root)}-${index}-${count}`;
      await repo.write(
        replaced.map((change) => [change.name, change.before]),
        privateFolder(folder, name),
      );
    }
  }
  return folder;
}
