import { statfsSync } from "node:fs";
import { freemem, totalmem } from "node:os";
import { dirname } from "node:path";
import { formatBytes, OutlastError } from "#engine";

/** What the store needs to go on writing. */
const SPARE_DISK = 500e6;
/** The attention cache of a model of about four billion weights. */
const MEMORY_PER_TOKEN = 150_000;

export function requireDisk(id: string, folder: string, bytes: number): void {
  const { bavail, bsize } = statfsSync(folder);
  if (bavail * bsize < bytes + SPARE_DISK) {
    throw new OutlastError(
      `${id} needs ${formatBytes(bytes + SPARE_DISK)} of disk in ${dirname(folder)}, and ${formatBytes(bavail * bsize)} is free. Make room, or name a smaller model.`,
    );
  }
}

export function requireMemory(id: string, weightBytes: number, context: number): void {
  // Only Linux counts its file cache as free.
  const free = Math.min(process.platform === "linux" ? freemem() : totalmem(), process.constrainedMemory() || Infinity);
  const needed = weightBytes + context * MEMORY_PER_TOKEN;
  if (free < needed) {
    throw new OutlastError(
      `${id} needs about ${formatBytes(needed)} of memory, and ${formatBytes(free)} is free. Close other programs, lower OUTLAST_LLAMA_CONTEXT from ${context}, or name a smaller model.`,
    );
  }
}
