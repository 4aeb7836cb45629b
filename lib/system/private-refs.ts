// The record of the copy of a repository's refs that a worktree's commands see.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { readJson, readText, writePrivate } from "./home.js";

export interface RefsState {
  /** The repository's refs when they were last copied. */
  base: Array<[string, string]>;
  /** The branches that the run has made and checked out. */
  made: string[];
  /** The refs that only the copy has. */
  kept: string[];
}

/** In the worktree's own git directory, so that it is removed with the worktree. Commands must not write in it. */
export function refsFolder(own: string): string {
  return join(own, "outlast-refs");
}

export function readRefsState(own: string): RefsState | undefined {
  return readJson<RefsState>(join(refsFolder(own), "state.json"));
}

export function writeRefsState(own: string, state: RefsState): void {
  writePrivate(join(refsFolder(own), "state.json"), JSON.stringify(state));
}

/** The newest entry of the stash that only the copy has. */
export function privateStash(own: string): string | undefined {
  const read = (name: string): string => {
    const path = join(refsFolder(own), "copy", name);
    return (lstatSync(path, { throwIfNoEntry: false })?.isFile() && readText(path)) || "";
  };
  return (/^([0-9a-f]{40,64})$/m.exec(read("refs/stash")) ??
    /^([0-9a-f]{40,64}) refs\/stash$/m.exec(read("packed-refs")))?.[1];
}
