// The record of the copy of a repository's refs that a worktree's commands see.
import { join } from "node:path";
import { readJson, writePrivate } from "./home.js";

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
