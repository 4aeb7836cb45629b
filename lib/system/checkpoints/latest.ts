import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Snapshot } from "#engine";
import { findCheckoutTop } from "../git.js";
import { gitDirAt } from "../git-dirs.js";
import { unstoredId } from "../home.js";
import { keyOfFile } from "./names.js";
import { type GitDirectory, refsOf } from "./objects.js";

/** Limits how stale an edit's checkpoint can be, for the step that a crash or a pause leaves with none of its own. */
const MAX_UNSCANNED_MS = 60_000;

/** The moment at which the whole root was looked at. */
interface ScanStart {
  scanned: number;
  /** The `statKey` of the user's index then. */
  index: string | undefined;
}

/** The newest snapshot of a top-level run and its sub-agents, which the next edit amends. */
interface Latest extends ScanStart {
  snapshot: Snapshot;
}

export function scanStart(root: string): ScanStart {
  return { scanned: Date.now(), index: keyOfFile(join(gitDirAt(findCheckoutTop(root) ?? root), "index")) };
}

/** A commit, pull or checkout outdates a scan: a fork would put the older files on the newer commit, reverting it. */
export function isOutdated(root: string, then: ScanStart): boolean {
  const now = scanStart(root);
  return Math.abs(now.scanned - then.scanned) > MAX_UNSCANNED_MS || !now.index || now.index !== then.index;
}

/** Only a cache, so it is not synced, and one that cannot be read or written costs a scan. */
export class LatestFile {
  private readonly path: string;

  constructor(
    private readonly directory: GitDirectory,
    run: string,
  ) {
    this.path = directory.path("latest", basename(refsOf(run)));
  }

  read(): Latest | undefined {
    try {
      return JSON.parse(readFileSync(this.path, "utf8")) as Latest;
    } catch {
      return undefined;
    }
  }

  write(latest: Latest): void {
    const staged = this.directory.path(`latest${unstoredId()}`);
    // Removed first, because ext4 syncs a file that is renamed over another.
    this.remove();
    try {
      mkdirSync(dirname(this.path), { recursive: true });
      writeFileSync(staged, JSON.stringify(latest));
      renameSync(staged, this.path);
    } catch {
      rmSync(staged, { force: true });
    }
  }

  remove(): void {
    rmSync(this.path, { force: true });
  }
}
