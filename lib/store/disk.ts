import { existsSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { codeOf, OutlastError } from "#engine";
import { type Home, privateFolder, writePrivate } from "../system/home.js";

const MEGABYTE = 1024 * 1024;
const RESERVE_BYTES = 4 * MEGABYTE;
const LOW_BYTES = 16 * MEGABYTE;
const SQLITE_FULL = 13;

export function isDiskFull(error: unknown): boolean {
  const code = codeOf(error);
  return code === "ENOSPC" || code === "EDQUOT" || (error as { errcode?: number } | null)?.errcode === SQLITE_FULL;
}

/** Space that is released when the disk fills, so that work in progress can be journaled and the run paused. */
export class DiskReserve {
  private readonly path: string;

  constructor(private readonly home: Home) {
    this.path = join(privateFolder(home.data), "reserve");
  }

  isLow(): boolean {
    const { bavail, bsize } = statfsSync(this.home.data);
    return bavail * bsize < LOW_BYTES;
  }

  /** For operations that would otherwise fail on a full disk with an unclear error. */
  requireRoom(): void {
    if (!this.isLow()) return;
    this.release();
    throw new OutlastError(`The disk that holds ${this.home.data} is full. Free some space: nothing is lost.`);
  }

  /** Holds the reserve while there is room, and gives it up while there is not. */
  adjust(): void {
    if (this.isLow()) this.release();
    else if (!existsSync(this.path)) writePrivate(this.path, new Uint8Array(RESERVE_BYTES));
  }

  async releaseIfFull<T>(write: () => Promise<T>): Promise<T> {
    try {
      return await write();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
      this.release();
      return write();
    }
  }

  private release(): void {
    rmSync(this.path, { force: true });
  }
}
