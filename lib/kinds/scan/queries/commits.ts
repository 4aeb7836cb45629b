// What both a scan and its client ask of git.
import { messageOf, OutlastError, type Variables, withTimeout } from "#engine";
import { decodeName, type Git, line, namesIn, transportVariables } from "../../../system/git.js";
import { branchName, type ScanSetup } from "../model.js";

const MAX_FETCH_MS = 10 * 60_000;

export interface Change {
  status: "A" | "D" | "M" | "R" | "T";
  path: string;
  /** Its path before the change. */
  was: string;
  modes: [before: string, after: string];
  blobs: [before: string, after: string];
}

/** With no `from`, every file counts as added. A change of permissions alone is left out. */
export async function changesBetween(
  git: Git,
  { repository, folder }: ScanSetup,
  from: string | null,
  to: string,
): Promise<Change[]> {
  const base = from ?? line(await git(repository, ["hash-object", "-t", "tree", "--stdin"]));
  const listing = await git(repository, ["diff-tree", "-r", "-z", "-M", base, to, "--", ...pathspecOf(folder)]);
  const fields = namesIn(listing).map(decodeName);
  const changes: Change[] = [];
  for (let at = 0; at < fields.length; at += 1) {
    const [modeBefore = "", mode = "", before = "", after = "", code = ""] = String(fields[at]).slice(1).split(" ");
    const status = code[0] as Change["status"];
    const was = String(fields[++at]);
    const path = status === "R" ? String(fields[++at]) : was;
    if (before !== after || status === "R")
      changes.push({ status, path, was, modes: [modeBefore, mode], blobs: [before, after] });
  }
  return changes;
}

export function pathspecOf(folder: string): string[] {
  return folder ? [`:(literal)${folder}`] : [];
}

/** Keeps what was last fetched of a remote's branch. Moving `origin/main` would defeat `--force-with-lease`. */
export function fetchedRef({ remote, branch }: ScanSetup): string {
  return `refs/outlast/${remote}/${branch}`;
}

/** Gives the ref that now holds the remote's branch. */
export async function fetchBranch(git: Git, setup: ScanSetup, shell: Variables, signal: AbortSignal): Promise<string> {
  const { repository, remote = "", branch } = setup;
  const ref = fetchedRef(setup);
  const alone = [
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--no-recurse-submodules",
    "--refmap=",
  ];
  await git(repository, ["fetch", "--quiet", ...alone, "--", remote, `+refs/heads/${branch}:${ref}`], {
    variables: { ...transportVariables(shell), GIT_TERMINAL_PROMPT: "0" },
    signal: withTimeout(signal, MAX_FETCH_MS),
  }).catch((error) => {
    throw new OutlastError(`${branchName(setup)} could not be fetched. ${messageOf(error)}`);
  });
  return ref;
}
