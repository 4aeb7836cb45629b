import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { awakeTimeout } from "#engine";
import { type ProgramName, programPath } from "../../../lib/system/installation.js";

const TIMEOUT_SECONDS = 60;
const MAX_HEAP_MB = 1024;
const MAX_THREADS = 4;

/** The tail of each thread's queue of texts to parse. */
const queues: Array<Promise<unknown>> = Array.from({ length: MAX_THREADS }, () => Promise.resolve());

/** Returns what `main` posts. Parsing a large text takes seconds, which in the worker would stall every run's heartbeat. */
export function inThread<Result>(main: ProgramName, workerData: unknown, signal: AbortSignal): Promise<Result> {
  const result = Promise.resolve(queues.shift()).then(async () => {
    const timeout = awakeTimeout(TIMEOUT_SECONDS * 1000);
    const thread = new Worker(programPath(main), {
      workerData,
      resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
    });
    try {
      return (await once(thread, "message", { signal: AbortSignal.any([signal, timeout]) }))[0] as Result;
    } catch (error) {
      throw timeout.aborted ? new Error(`it took over ${TIMEOUT_SECONDS} s.`) : error;
    } finally {
      await thread.terminate();
    }
  });
  queues.push(result.catch(() => undefined));
  return result;
}
