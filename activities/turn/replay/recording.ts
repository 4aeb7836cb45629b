import { escapeRegExp, type Run, recordingOf, rootOf } from "#engine";
import type { Store } from "../../../lib/store/store.js";

/** The id of the recorded run that `run` plays. A child plays the recording's child of the same name. */
export function counterpartId({ id, spec }: Run): string | undefined {
  const recording = recordingOf(spec.model);
  return recording === undefined ? undefined : recording + id.slice(rootOf(id).length);
}

/** Undefined if `run` is no replay, or there is no such recorded run. */
export async function counterpartOf(store: Store, run: Run): Promise<Run | undefined> {
  const id = counterpartId(run);
  const recorded = id === undefined ? undefined : await store.runs.find(id);
  // A later run may have taken the id of a recording that was removed.
  return recorded && recorded.created_at <= run.created_at ? recorded : undefined;
}

/** Replaces whole paths, so that `/a/app` is found in neither `/a/app2` nor `/b/a/app`. */
export function replacePaths(text: string, replacements: ReadonlyMap<string, string>): string {
  const paths = [...replacements.keys()].filter((path) => path !== "/").sort((a, b) => b.length - a.length);
  if (paths.length === 0) return text;
  const pattern = new RegExp(`(?<![\\w.~@})*-])(?:${paths.map(escapeRegExp).join("|")})(?![\\w-]|\\.\\w)`, "g");
  return text.replace(pattern, (path) => replacements.get(path) ?? path);
}

/** The id that `run_shell_bg` gives a command. */
export const COMMAND_IDS = /\bcmd_[0-9a-f]{8}\b/g;
