// Reads the team's files, from wherever a scan may trust them.
import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { OutlastError } from "#engine";
import { type Git, line } from "../../../system/git.js";
import { matcherOf } from "../../../system/path-patterns.js";
import { parseUserText } from "../../../system/user-file.js";
import type { FindingData, ScanSetup } from "../model.js";
import { covers, IGNORED_FILE, NO_RULES, TEAM_FILE, type TeamRules, teamSchema } from "../team.js";
import { type Change, changesBetween } from "./commits.js";

const MAX_TEAM_FILE_BYTES = 1_000_000;

/** `name` says where it was read, for a message. */
export interface TeamFile {
  name: string;
  bytes: Buffer;
}

/**
 * The files that exist among `paths`, as a scan of commit `to` obeys them. With `since` they are the base's, so that a
 * change cannot silence its own review. Otherwise they count from when they are saved, if that branch is checked out.
 */
export async function teamFiles(
  git: Git,
  setup: ScanSetup,
  to: string,
  paths: string[],
): Promise<Map<string, TeamFile>> {
  const files = await committed(git, setup.repository, setup.since ?? to, paths);
  if (setup.remote || !(await isCheckedOut(git, setup))) return files;
  for (const path of paths) {
    const saved = savedFile(setup.repository, path);
    if (saved) files.set(path, saved);
  }
  return files;
}

/** For a remote's branch, the dismissals that are yet to be pushed count too. */
export async function teamRulesAt(git: Git, setup: ScanSetup, to: string): Promise<TeamRules> {
  const rules = rulesIn((await teamFiles(git, setup, to, [TEAM_FILE])).get(TEAM_FILE));
  if (!setup.remote || !(await isCheckedOut(git, setup))) return rules;
  return { ...rules, dismiss: [...rules.dismiss, ...rulesIn(savedFile(setup.repository, TEAM_FILE)).dismiss] };
}

export function rulesIn(file: TeamFile | undefined): TeamRules {
  if (!file) return NO_RULES;
  if (file.bytes.length > MAX_TEAM_FILE_BYTES) throw new OutlastError(`${file.name} is over 1 MB.`);
  return parseUserText(file.name, new TextDecoder().decode(file.bytes), parse, teamSchema);
}

/** As in .gitignore, the last pattern that matches decides, and one that begins with `!` takes a path back. */
export function ignoredBy(patterns: readonly string[]): (path: string) => boolean {
  const rules = patterns.map((each) => ({
    ignores: !each.startsWith("!"),
    matches: matcherOf(each.replace(/^!/, "")),
  }));
  return (path) => rules.findLast(({ matches }) => matches(path))?.ignores ?? false;
}

/** The change, without the files that the team ignores, and with the whole of those that it ignored `before`. */
export async function changesToRead(
  git: Git,
  setup: ScanSetup,
  { from, to }: { from: string | null; to: string },
  ignore: readonly string[],
  before: readonly string[] = [],
): Promise<{ changes: Change[]; ignored: string[] }> {
  const [isIgnored, wasIgnored] = [ignoredBy(ignore), ignoredBy(before)];
  const all = from === to ? [] : await changesBetween(git, setup, from, to);
  const kept = all.filter(({ path }) => !isIgnored(path));
  const movedOut = new Set(kept.flatMap(({ path, was }) => (isIgnored(was) ? path : [])));
  const isNewlyRead = ({ path }: Change): boolean => !isIgnored(path) && (wasIgnored(path) || movedOut.has(path));
  const mayBeAny = movedOut.size > 0 || (before.length > 0 && String(before) !== String(ignore));
  const whole = mayBeAny ? (await changesBetween(git, setup, null, to)).filter(isNewlyRead) : [];
  return {
    changes: [...kept.filter((change) => !isNewlyRead(change)), ...whole],
    ignored: all.map(({ path }) => path).filter(isIgnored),
  };
}

/** Gives the team's reason for leaving a finding out, if it has one. */
export function teamReasons({ ignore, dismiss }: TeamRules): (finding: FindingData) => string | undefined {
  const isIgnored = ignoredBy(ignore);
  return (finding) =>
    dismiss.find((entry) => covers(entry, finding))?.reason ?? (isIgnored(finding.path) ? IGNORED_FILE : undefined);
}

/** A link is not followed, since it could lead out of the repository. */
export function savedFile(repository: string, path: string): TeamFile | undefined {
  const name = join(repository, path);
  try {
    return lstatSync(name).isFile() ? { name, bytes: readFileSync(name) } : undefined;
  } catch {
    return undefined;
  }
}

async function isCheckedOut(git: Git, { repository, branch, since }: ScanSetup): Promise<boolean> {
  return !since && (line(await git(repository, ["branch", "--show-current"])) || "HEAD") === branch;
}

async function committed(
  git: Git,
  repository: string,
  revision: string,
  all: string[],
): Promise<Map<string, TeamFile>> {
  const paths = all.filter((path) => !path.includes("\n"));
  const input = Buffer.from(paths.map((path) => `${revision}:${path}\n`).join(""));
  let rest = await git(repository, ["cat-file", "--batch", "--follow-symlinks"], { input });
  const files = new Map<string, TeamFile>();
  for (const path of paths) {
    const start = rest.indexOf("\n") + 1;
    // A size ends the heading of all that has a body, such as a broken link.
    const [, type, size] = /^(?:\w+ )?(\w+) (\d+)\n$/.exec(rest.toString("latin1", 0, start)) ?? [];
    const end = start + Number(size ?? -1);
    const name = `${path} at ${revision.replace(/^([0-9a-f]{8})[0-9a-f]{32,}$/, "$1")}`;
    if (type === "blob") files.set(path, { name, bytes: rest.subarray(start, end) });
    rest = rest.subarray(end + 1);
  }
  return files;
}
