// What a worker does as the child of another process.
import { messageOf } from "#engine";
import { runWorker, type WorkerSetup } from "./worker.js";

export const die = (): boolean => process.kill(process.pid, "SIGKILL");

/** Ends this process when its parent ends. The signal tells that the parent asks for a shutdown. */
export function followParent(): AbortSignal {
  const shutdown = new AbortController();
  process.on("SIGTERM", () => shutdown.abort());
  process.on("disconnect", die);
  // A log on a full disk must not take the worker down with it.
  process.stderr.on("error", () => undefined);
  return shutdown.signal;
}

/** Runs the worker and exits. The parent is told when it is ready, or why it failed. */
export async function runForParent(options: Omit<WorkerSetup, "onReady">): Promise<never> {
  await runWorker({ ...options, onReady: () => process.send?.("ready") }).catch(async (error: unknown) => {
    await new Promise((sent) => process.send?.({ failure: messageOf(error) }, sent));
    throw error;
  });
  process.exit();
}
