import { appendFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { COMMAND_FILES } from "../../lib/system/command-files.js";
import { writePrivate } from "../../lib/system/home.js";

/** How much is kept of each end of the output. */
const KEPT_BYTES = 256 * 1024;

/** Keeps the start and the end of a stream of any length. */
export class OutputLog {
  private total = 0;
  private saved = 0;
  private readonly head = Buffer.alloc(KEPT_BYTES);
  private readonly recent: Buffer[] = [];
  private recentBytes = 0;

  constructor(private readonly folder: string) {}

  get dropped(): number {
    return Math.max(0, this.total - 2 * KEPT_BYTES);
  }

  add(chunk: Buffer): void {
    const room = Math.max(0, KEPT_BYTES - this.total);
    if (room > 0) chunk.copy(this.head, this.total, 0, room);
    this.total += chunk.length;
    if (chunk.length <= room) return;

    this.recent.push(chunk.subarray(room));
    this.recentBytes += chunk.length - room;
    while (this.recentBytes - (this.recent[0]?.length ?? 0) >= KEPT_BYTES)
      this.recentBytes -= this.recent.shift()?.length ?? 0;
  }

  /** Puts on disk all that has been kept so far. After a full disk has cut it short, it can be called again. */
  save(): void {
    if (this.total === this.saved) return;
    const head = join(this.folder, COMMAND_FILES.head);
    appendFileSync(head, this.head.subarray(statSync(head, { throwIfNoEntry: false })?.size ?? 0, this.total));
    if (this.total > KEPT_BYTES) this.saveTail();
    this.saved = this.total;
  }

  private saveTail(): void {
    const gap = Buffer.from(this.dropped > 0 ? `\n[… ${this.dropped} bytes dropped …]\n` : "");
    const tail = Buffer.concat(this.recent).subarray(-KEPT_BYTES);
    writePrivate(join(this.folder, COMMAND_FILES.tail), Buffer.concat([gap, tail]));
  }
}
