import { lstatSync } from "node:fs";
import { MAX_FILES_LISTED, type Run } from "#engine";
import type { Gate } from "../../../lib/kinds/pattern/model.js";
import { pathFor } from "../../../lib/system/checkpoints/history.js";
import { CheckpointRepo } from "../../../lib/system/checkpoints/repo.js";
import { gitWith } from "../../../lib/system/git.js";
import type { ToolContext } from "../../tools/tool.js";
import { changesSince, type TestChange } from "./changes.js";
import { testsNow } from "./record.js";

const MAX_RUNS_SEARCHED = 200;

/**
 * Tests that an unfinished `until` changed are not the originals of the next one in the same roots. So while one of them
 * is as that run left it, and the user has not committed it since, this run's record holds it as that run found it.
 */
export async function inheritRecord(context: ToolContext, gate: Gate): Promise<void> {
  const { store, run } = context;
  if (await store.journal.find(run.id, "tests_recorded", "start")) return;
  const [earlier] = await unfinishedBefore(context);
  const [record] = earlier ? await store.journal.all(earlier.id, "tests_recorded") : [];
  if (!earlier || !record) return;

  const left: TestChange[] = [];
  for (const change of (await changesSince(context, gate, record.roots)).files)
    if (await isLeftBy(context, earlier, pathFor(change))) left.push(change);
  if (!left[0]) return;

  const roots = await testsNow(context, gate);
  for (const { root, name, original } of left) {
    const own = roots.find((each) => each.root === root);
    if (!own?.snapshot) continue;
    const repo = new CheckpointRepo(context.home, root, context.env);
    own.snapshot = await repo.withFile(run.id, own.snapshot, name, await original?.repo.read(original.version));
  }
  await store.journal.append(run.id, { type: "tests_recorded", key: "start", roots, from: earlier.id });
  const text = `Run ${earlier.id} left ${context.roots.shown(pathFor(left[0]))} changed, so the gate must also pass with the tests that it began with. To keep the change, commit it.`;
  return context.notice("tests-inherited", text);
}

/** The `until`s in the same roots since the last one that reached its goal, newest first. */
export async function unfinishedBefore({ store, run }: ToolContext): Promise<Run[]> {
  const found: Run[] = [];
  for (const earlier of await store.runs.list({ limit: MAX_RUNS_SEARCHED, beats: false })) {
    if (
      earlier.kind !== "pattern" ||
      earlier.created_at >= run.created_at ||
      String(earlier.spec.roots) !== String(run.spec.roots) ||
      (await store.journal.all(earlier.id, "tests_recorded")).length === 0
    )
      continue;
    if (earlier.status === "completed") break;
    found.push(earlier);
  }
  return found;
}

/** For a file that differs from the run's record. Its time decides, since checkpoints skip what git ignores. */
async function isLeftBy(context: ToolContext, run: Run, path: string): Promise<boolean> {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (found ? found.ctimeMs > run.updated_at : !(await wasDeletedBy(context, run, path))) return false;
  const since = `--since=@${Math.floor(run.updated_at / 1000)}`;
  const log = ["--literal-pathspecs", "log", "-1", "--no-show-signature", "--format=%H", since, "--", path];
  return (await gitWith(context.env)(context.roots.first, log, { roots: run.spec.roots }).catch(() => "")).length === 0;
}

async function wasDeletedBy(context: ToolContext, run: Run, path: string): Promise<boolean> {
  if (run.files_changed.includes(path) || run.files_changed.length >= MAX_FILES_LISTED) return true;
  const [record] = await context.store.journal.all(run.id, "tests_recorded");
  const before = record?.from && (await context.store.runs.find(record.from));
  return before ? wasDeletedBy(context, before, path) : false;
}
