import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Snapshot } from "#engine";
import { unstoredId } from "../home.js";
import { type GitDirectory, refsOf } from "./objects.js";

/** The newest snapshot of a top-level run and its sub-agents, which the next edit amends. */
export interface Latest {
  snapshot: Snapshot;
  /** When the whole root was last looked at. */
  scanned: number;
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
