import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Home, privateFolder, writePrivate } from "./home.js";

/** The queue of the machine that has the files. It is stored, because a laptop's host name changes with its network. */
export function taskQueueOf(home: Home): string {
  const path = join(privateFolder(home.data), "task-queue");
  if (!existsSync(path)) writePrivate(path, `outlast-${randomUUID().slice(0, 8)}`, { keep: true });
  return readFileSync(path, "utf8");
}
