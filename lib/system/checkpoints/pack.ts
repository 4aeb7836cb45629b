import { rmSync } from "node:fs";
import { tryLock } from "../lock.js";
import { whileStoring } from "./lock.js";
import { childrenOf } from "./names.js";
import { type GitDirectory, ObjectBatch, refsOf } from "./objects.js";
import { FOLDER, Trees, type TreeUpdate } from "./trees.js";

/** Fewer loose objects than this take too little room to be worth starting git. */
const MIN_OBJECTS = 32;

/** Packs loose objects, and joins small packs. It drops no object, so snapshots go on meanwhile. */
export async function packLoose(directory: GitDirectory, run: string): Promise<void> {
  if (!directory.exists) return;
  await whileStoring(directory.home, async () => {
    const folders = childrenOf(directory.folder, "objects").filter(({ name }) => name.length === 2);
    if (folders.flatMap(({ name }) => childrenOf(directory.folder, `objects/${name}`)).length < MIN_OBJECTS) return;
    const release = tryLock(directory.path("packing.lock"));
    if (!release) return;
    try {
      await joinRefs(directory, run);
      await directory.git(["repack", "-d", "-n", "--quiet", "--geometric=2"]);
    } finally {
      release();
    }
  });
}

/** One tree keeps all that the run's refs kept. `git pack-refs`, if killed, would leave a lock that makes undo fail. */
async function joinRefs(directory: GitDirectory, run: string): Promise<void> {
  const kept = childrenOf(directory.folder, refsOf(run)).flatMap(({ name }): TreeUpdate[] => {
    const [, type, id] = /^(tree|blob)-(\w+)$/.exec(name) ?? [];
    return id ? [[name, { mode: type === "tree" ? FOLDER : "100644", id }]] : [];
  });
  if (kept.length < 2) return;
  const batch = new ObjectBatch(directory);
  batch.keep(run, "tree", await new Trees(directory).update(undefined, kept, batch));
  await batch.write();
  for (const [name] of kept) rmSync(directory.path(refsOf(run), name), { force: true });
}
