import { setImmediate } from "node:timers/promises";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { OutlastError, type Snapshot } from "#engine";
import type { Gate, RootRecord } from "../../../lib/kinds/pattern/model.js";
import { pathFor, type RootedName } from "../../../lib/system/checkpoints/history.js";
import { foldersOf } from "../../../lib/system/checkpoints/names.js";
import { LINK, type Version } from "../../../lib/system/checkpoints/notes.js";
import { CheckpointRepo } from "../../../lib/system/checkpoints/repo.js";
import { versionNow } from "../../../lib/system/checkpoints/restore.js";
import { decodeName, pathOf } from "../../../lib/system/git.js";
import { projectEntries, stampOf } from "../../../lib/system/project-files.js";
import type { ToolContext } from "../../tools/tool.js";
import { controlsOtherTests, isConfiguration, isTestCode, isTestFile } from "./layouts.js";
import { inlineTestsOf, isPartlyProtected, withOriginalParts } from "./manifests.js";
import { protectionOf, readTextFile } from "./record.js";

const MAX_DIFF_MS = 500;

/** A protected file that is not as it was. With neither `original` nor `text`, it did not exist. */
export interface TestChange extends RootedName {
  original?: { repo: CheckpointRepo; version: Version };
  /** The file as it is now, but with its protected parts as they were. */
  text?: string;
  /** Identifies the file's current content. */
  state: string;
}

export interface TestChanges {
  files: TestChange[];
  newTests: RootedName[];
  /** Why the gate cannot be run with everything as it was. */
  obstacles: string[];
}

/** Compares the record with the disk itself, so that nothing is hidden by making git ignore it. */
export async function changesSince(context: ToolContext, gate: Gate, record: RootRecord[]): Promise<TestChanges> {
  const changes: TestChanges = { files: [], newTests: [], obstacles: [] };
  for (const { snapshot, ...rest } of record) {
    const unknown = `There is no record of the tests that ${rest.root} held when the run began.`;
    try {
      if (snapshot) await compare(context, gate, { ...rest, snapshot }, changes);
      else changes.obstacles.push(unknown);
    } catch (error) {
      if (!(error instanceof OutlastError)) throw error;
      changes.obstacles.push(`${unknown} ${error.message}`);
    }
  }
  return changes;
}

async function compare(
  { home, env, roots }: ToolContext,
  gate: Gate,
  { root, snapshot, scripts, stamps }: RootRecord & { snapshot: Snapshot },
  { files, newTests, obstacles }: TestChanges,
): Promise<void> {
  const { covers, isNamed } = protectionOf(gate, scripts);
  const shown = (name: string): string => roots.shown(pathFor({ root, name }));
  const isPartial = (name: string): boolean =>
    isPartlyProtected(name) && !isNamed(name) && (isConfiguration(name) || !isTestFile(name));
  // A fork's record is in the checkpoints of the folder that it was copied from.
  const repo = new CheckpointRepo(home, snapshot.root, env);
  const originals = new Map((await repo.entries(snapshot)).filter(([name]) => covers(name) || inlineTestsOf(name)));

  for (const [index, [name, version]] of [...originals].entries()) {
    if (index % 100 === 99) await setImmediate();
    const now = versionNow({ root, name });
    if (!version || now?.id === version.id) continue;
    const change = { root, name, original: { repo, version }, state: now?.id ?? stampOf(root, name) };
    if (!isPartial(name) || version.mode === LINK) {
      files.push(change);
      continue;
    }
    const was = (await repo.read(version)).toString();
    const current = textNow({ root, name });
    if (current !== undefined) {
      const text = withOriginalParts(name, was, current);
      if (text !== current) files.push({ ...change, text });
    } else if (inlineTestsOf(name)?.has(was) ?? true) {
      files.push(change);
      // If restored, it would belong to no module, and its tests would not run.
      if (name.endsWith(".rs")) obstacles.push(`${shown(name)} held tests, which cannot be run without it.`);
    }
  }

  const stamped = new Map(stamps);
  for (const [name, stamp] of stamped)
    if (stampOf(root, name) !== stamp)
      obstacles.push(`${shown(name)} has changed, and was too large to keep a copy of.`);

  const entries = await projectEntries(root, (path) => roots.hides(path));
  if (!entries) throw new OutlastError("It holds too many files.");
  // Test runners skip a folder that looks like installed packages, and so does the copy.
  const held = new Set(snapshot.partial ? [...originals.keys()].flatMap(foldersOf) : []);
  for (const { name, kind } of entries)
    if (kind === "installed" && held.has(`${name}/`))
      obstacles.push(`${shown(name)} held tests, and now looks like a folder of installed packages.`);
  // Where the project had neither tests nor settings, a new file has nothing to switch off.
  if (originals.size === 0) return;
  for (const { name, kind } of entries) {
    if (kind !== "file" || originals.has(name) || stamped.has(name) || !covers(name)) continue;
    const added = (): TestChange => ({ root, name, state: versionNow({ root, name })?.id ?? stampOf(root, name) });
    const isRead = isConfiguration(name) || isTestCode(name) || name.endsWith("/__init__.py");
    const current = isRead ? textNow({ root, name }) : "";
    if (current !== undefined && isConfiguration(name) && isPartial(name)) {
      const text = withOriginalParts(name, "", current);
      if (text !== current) files.push({ ...added(), text });
    } else if (isConfiguration(name) || isNamed(name) || controlsOtherTests(name, current ?? "")) files.push(added());
    else if (isTestCode(name)) newTests.push({ root, name });
  }
}

/** No link is followed, since it may lead to a secret. */
function textNow(file: RootedName): string | undefined {
  const now = versionNow(file);
  return now && now.mode !== LINK ? readTextFile(pathOf(file.root, file.name)) : undefined;
}

/** What a person is asked to accept, as a unified diff. */
export async function diffTestChanges({ roots }: ToolContext, files: TestChange[]): Promise<string> {
  const patches: string[] = [];
  for (const change of files) {
    const { name, original, text } = change;
    const path = roots.shown(pathFor(change));
    const now = versionNow(change);
    const before = text ?? (original ? (await original.repo.read(original.version)).toString() : "");
    const after = now === null ? "" : textNow(change);
    const [from, to] = [original ? `a/${path}` : "/dev/null", now === null ? "/dev/null" : `b/${path}`];
    const options = { context: 3, timeout: MAX_DIFF_MS, headerOptions: FILE_HEADERS_ONLY };
    const isText = after !== undefined && !before.includes("\0");
    const patch = isText && createTwoFilesPatch(from, to, before, after, undefined, undefined, options);
    patches.push(patch || `${decodeName(name)} differs, and is a link, a binary file or too long to show.\n`);
  }
  return patches.join("");
}
