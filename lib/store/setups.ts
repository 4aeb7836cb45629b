// A command's files go when its run ends, so only the journal remembers that a worktree's set-up succeeded.

import type { Store } from "./store.js";

/** The key of the set-up that a turn or a pattern begins with. */
export const FIRST_SETUP = "first";

export function setupTopic(key: string): string {
  return `set-up-${key}`;
}

export async function isSetUp({ journal }: Store, run: string, key: string): Promise<boolean> {
  return (await journal.find(run, "notice", setupTopic(key))) !== undefined;
}
