// Answers that are costly to work out, kept for as long as the files that they came from are unchanged.

import { type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { LRUCache } from "lru-cache";
import { isSettled, stampOf } from "../../lib/system/stat-key.js";

export interface Computed<T> {
  value: T;
  /** Every path that it depends on, present or not. Without them it is not kept. */
  inputs?: Iterable<string>;
}

export class FileCache<T> {
  private readonly entries = new LRUCache<string, { value: T; stamps: Array<[string, string]> }>({ max: 256 });

  /** With `folders: "identity"`, an answer depends on a folder being there, and not on what is in it. */
  constructor(private readonly folders: "entries" | "identity" = "entries") {}

  async get(question: unknown[], compute: () => Computed<T> | Promise<Computed<T>>): Promise<T> {
    const key = JSON.stringify(question);
    const kept = this.entries.get(key);
    if (kept?.stamps.every(([path, stamp]) => this.stampAt(path) === stamp)) return kept.value;

    const began = Date.now();
    const { value, inputs } = await compute();
    const stamps = [...new Set(inputs)].map((path): [string, string] => [path, this.stampAt(path)]);
    // Asked after the stamps, so that none of them is of a change that the answer missed.
    if (inputs && stamps.every(([path]) => isSettled(nearest(path), began))) this.entries.set(key, { value, stamps });
    return value;
  }

  private stampAt(path: string): string {
    const found = statOf(path);
    if (!found) return "";
    const { dev, ino, mode, uid } = found;
    return this.folders === "identity" && found.isDirectory() ? `${dev} ${ino} ${mode} ${uid}` : stampOf(found);
  }
}

/** For a path that is absent, the folder that its removal would have changed. */
function nearest(path: string): Stats {
  return statOf(path) ?? (path === dirname(path) ? statSync(path) : nearest(dirname(path)));
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    // A folder on the way is closed, or is a file.
    return undefined;
  }
}
