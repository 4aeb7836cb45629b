import { realpathSync } from "node:fs";
import { relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import { isWithin, OutlastError, type RunEvent, rootOf, type Snapshot } from "#engine";
import type { Gate, RootRecord } from "../../../lib/kinds/pattern/model.js";
import { checkpointsOf } from "../../../lib/system/checkpoints/history.js";
import { CheckpointRepo } from "../../../lib/system/checkpoints/repo.js";
import { decodeName, encodeName, pathOf } from "../../../lib/system/git.js";
import { matcherOf } from "../../../lib/system/path-patterns.js";
import { projectEntries, stampOf } from "../../../lib/system/project-files.js";
import { readSmallFile } from "../../../lib/system/user-file.js";
import type { ToolContext } from "../../tools/tool.js";
import { isConfiguration, isTestFile } from "./layouts.js";
import { inlineTestsOf } from "./manifests.js";
import { scriptsOf } from "./scripts.js";

/** What a gate depends on in one root. */
interface Protection {
  /** The user or the gate's command named it, so the whole file is protected. */
  isNamed(name: string): boolean;
  /** Some or all of the file is protected, whatever it holds. */
  covers(name: string): boolean;
}

export function protectionOf({ protect }: Gate, scripts: string[]): Protection {
  const globs = protect.map(matcherOf);
  const isNamed = (name: string): boolean =>
    scripts.includes(name) || protect.includes(decodeName(name)) || globs.some((matches) => matches(decodeName(name)));
  return {
    isNamed,
    covers: (name) => isTestFile(name) || isConfiguration(name) || name.endsWith(".rs") || isNamed(name),
  };
}

/** The tests and the gate's configuration as the run found them. The first call must come before any agent's work. */
export async function recordTests(context: ToolContext, gate: Gate): Promise<RunEvent<"tests_recorded">> {
  const { store, run } = context;
  const stored = await store.journal.find(run.id, "tests_recorded", "start");
  if (stored) return stored;
  await store.journal.append(run.id, { type: "tests_recorded", key: "start", roots: await testsNow(context, gate) });
  return recordTests(context, gate);
}

export async function testsNow(context: ToolContext, gate: Gate): Promise<RootRecord[]> {
  // Agents have worked already, in a run that an earlier release began.
  const [first] = await checkpointsOf(context.store, context.run.id);
  return snapshotOfTests(context, gate, first?.snapshots);
}

/** Of the files as they are, unless `earlier` snapshots are given. */
export async function snapshotOfTests(context: ToolContext, gate: Gate, earlier?: Snapshot[]): Promise<RootRecord[]> {
  const scripts = gateScripts(context, gate);
  const roots: RootRecord[] = [];
  for (const root of context.run.spec.roots) {
    const inside = scripts.filter((path) => isWithin(root, path));
    const names = inside.map((path) => encodeName(relative(root, path)));
    const saved = earlier
      ? { snapshot: earlier.find((snapshot) => snapshot.root === root) }
      : await snapshotTests(context, root, protectionOf(gate, names));
    roots.push({ root, scripts: names, stamps: [], ...saved });
  }
  return roots;
}

export function gateScripts({ roots }: ToolContext, { command }: Gate): string[] {
  return scriptsOf(command, roots.first, (path) => (roots.hides(path) ? undefined : readTextFile(path))).map((path) =>
    realpathSync.native(path),
  );
}

/** Undefined for all but a text file. A compiled program is what is being tested, so it is not protected. */
export function readTextFile(path: string | Buffer): string | undefined {
  const text = readSmallFile(path);
  return text?.includes("\0") ? undefined : text;
}

async function snapshotTests(context: ToolContext, root: string, { covers }: Protection): Promise<Partial<RootRecord>> {
  const { run, home, env, roots, notice } = context;
  const hides = (path: string): boolean => roots.hides(path);
  const repo = new CheckpointRepo(home, root, env);
  try {
    const entries = await projectEntries(root, hides);
    if (!entries) throw new OutlastError("it holds too many files.");
    const holdsTests = (name: string): boolean | undefined =>
      inlineTestsOf(name)?.has(readTextFile(pathOf(root, name)) ?? "");
    const pinned: string[] = [];
    for (const [index, { name, kind }] of entries.entries()) {
      // The worker's heartbeats share this thread.
      if (index % 200 === 199) await setImmediate();
      if (kind === "file" && (covers(name) || holdsTests(name))) pinned.push(name);
    }
    const snapshot = await repo.snapshot(rootOf(run.id), hides, { pinned, partial: true });
    const copied = new Set((await repo.entries(snapshot)).map(([name]) => name));
    return { snapshot, stamps: pinned.filter((name) => !copied.has(name)).map((name) => [name, stampOf(root, name)]) };
  } catch (error) {
    if (!(error instanceof OutlastError)) throw error;
    const text = `The tests in ${root} were not recorded, so a person must accept any attempt that passes: ${error.message}`;
    await notice(`tests:${root}`, text);
    return {};
  }
}
