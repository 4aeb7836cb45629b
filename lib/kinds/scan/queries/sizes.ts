// How long each change would be in a reviewer's task, from git's objects and with no checkout.
// One file of each extension is opened to tell text from binary. The team's rules and commit messages are not counted.
import { basename, extname, join } from "node:path";
import { groupBy } from "#engine";
import { type Git, line } from "../../../system/git.js";
import { isSecret } from "../../../system/secret-paths.js";
import { DELETED_LINES, isGenerated, isMarkup, isSource, maxBytesOf } from "../file-rules.js";
import type { ScanSetup } from "../model.js";
import { type Change, pathspecOf } from "./commits.js";
import { changesToRead, teamRulesAt } from "./team.js";

/** In characters: a usual line, and the number and the mark that are put before it. */
const LINE_LENGTH = 34;
const MARGIN_LENGTH = 5;
const HEADING_LENGTH = 15;
/** The most kinds of file that are opened to tell text from binary, the bulkiest first. */
const MAX_SAMPLES = 100;

interface Sized extends Change {
  blob: string;
  size: number;
}

/**
 * The length of each excerpt that a scan of the range would show, and how many changes it would leave out. What the
 * last scan `ignored`, and the team no longer does, is read whole.
 */
export async function excerptLengths(
  git: Git,
  setup: ScanSetup,
  { from, to, ignored: before }: { from: string | null; to: string; ignored?: readonly string[] },
): Promise<{ lengths: number[]; skipped: number }> {
  const { repository } = setup;
  const { ignore } = await teamRulesAt(git, setup, to);
  const { changes, ignored } = await changesToRead(git, setup, { from, to }, ignore, before);
  if (changes.length === 0) return { lengths: [], skipped: ignored.length };
  const isShown = ({ status, path, modes }: Change): boolean =>
    modes[status === "D" ? 0 : 1].startsWith("100") && !isGenerated(path) && !isSecret(join(repository, path));
  const small = (await sized(git, repository, changes.filter(isShown))).filter(
    ({ path, size }) => size <= maxBytesOf(path),
  );
  const [binary, patches] = await Promise.all([
    binaryKinds(git, repository, small),
    patchLengths(git, setup, from, to),
  ]);
  const lengths = small
    .filter(({ path }) => !binary.has(kindOf(path)))
    .map(({ status, path, blobs, size }) => {
      const shown = status === "D" ? Math.min(size, DELETED_LINES * LINE_LENGTH) : size;
      const whole = Math.round(shown * (1 + MARGIN_LENGTH / LINE_LENGTH));
      return HEADING_LENGTH + path.length + (blobs[0] === blobs[1] ? 0 : (patches.get(blobs.join("..")) ?? whole));
    });
  return { lengths, skipped: ignored.length + changes.length - lengths.length };
}

async function sized(git: Git, repository: string, changes: readonly Change[]): Promise<Sized[]> {
  const blobOf = ({ status, blobs }: Change): string => blobs[status === "D" ? 0 : 1];
  const input = Buffer.from(changes.map((change) => `${blobOf(change)}\n`).join(""));
  const listed = line(await git(repository, ["cat-file", "--buffer", "--batch-check=%(objectsize)"], { input }));
  const sizes = listed.split("\n").map(Number);
  return changes.map((change, index) => ({ ...change, blob: blobOf(change), size: sizes[index] || 0 }));
}

/** Files of one kind are taken to be all text or all binary. With no extension, a file's name is its kind. */
function kindOf(path: string): string {
  return isSource(path) || isMarkup(path) ? "" : extname(path).toLowerCase() || basename(path);
}

async function binaryKinds(git: Git, repository: string, files: readonly Sized[]): Promise<Set<string>> {
  const kinds = [...groupBy(files, ({ path }) => kindOf(path))].flatMap(([kind, own]) => {
    const sample = own.sort((a, b) => a.size - b.size)[Math.floor(own.length / 2)];
    return kind && sample ? { kind, sample, bulk: own.length * sample.size } : [];
  });
  const sampled = kinds.sort((a, b) => b.bulk - a.bulk).slice(0, MAX_SAMPLES);
  const input = Buffer.from(sampled.map(({ sample }) => `${sample.blob}\n`).join(""));
  const all = await git(repository, ["cat-file", "--batch=%(objectsize)"], { input });
  const binary = new Set<string>();
  let at = 0;
  for (const { kind, sample } of sampled) {
    const start = all.indexOf("\n", at) + 1;
    if (all.subarray(start, start + sample.size).includes(0)) binary.add(kind);
    at = start + sample.size + 1;
  }
  return binary;
}

/** Of the files that were edited, keyed by their two blobs. */
async function patchLengths(git: Git, setup: ScanSetup, from: string | null, to: string): Promise<Map<string, number>> {
  if (!from) return new Map();
  const plain = ["--no-ext-diff", "--no-textconv", "--no-color", "--full-index", "--diff-filter=MR"];
  const args = ["diff-tree", "-r", "-M", "-p", "-U8", ...plain, from, to, "--", ...pathspecOf(setup.folder)];
  const patches = (await git(setup.repository, args)).toString("latin1").split("\ndiff --git ");
  return new Map(
    patches.flatMap((patch): Array<[string, number]> => {
      const [, blobs] = /\nindex (\w+\.\.\w+)/.exec(patch) ?? [];
      const start = patch.indexOf("\n@@");
      if (!blobs || start < 0) return [];
      // Each of a patch's lines has its mark already.
      return [[blobs, patch.length - start + patch.slice(start).split("\n").length * (MARGIN_LENGTH - 1)]];
    }),
  );
}
