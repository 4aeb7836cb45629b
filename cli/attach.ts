import { fstatSync } from "node:fs";
import { printable } from "#engine";
import type { Outlast, RunView, Update } from "../lib/client/index.js";
import { Approver, type Unattended } from "./approver.js";
import { INTERRUPTED } from "./exit-codes.js";
import { exitCodeOf, needsTree, screenFor, screensOf } from "./kinds.js";
import { runLine, unfiredNotices } from "./render/run.js";
import type { ScreenOptions } from "./render/screen.js";
import { paintFor } from "./render/text.js";

export interface AttachOptions extends Pick<ScreenOptions, "full" | "plain" | "skipTask"> {
  /** Whether to leave stdout to the caller, which prints JSON or a summary of its own. */
  quiet?: boolean;
  /** By default, `refuse`, unless its kind keeps approvals. */
  unattended?: Unattended;
  /** Whether to leave out what was journaled before this command. */
  skipPast?: boolean;
}

/** Shows a run until it halts, asks its questions, stops it on Ctrl-C, and prints its answer. */
export async function attach(outlast: Outlast, start: RunView, options: AttachOptions): Promise<RunView> {
  const since = options.skipPast ? Date.parse(start.updated_at) : 0;
  const { skipTask, full, plain, unattended = screensOf(start).keepsApprovals ? "keep" : "refuse" } = options;
  const tree = needsTree(start, options);
  const screen = await screenFor(start, process.stderr, { skipTask, full, plain, skipAnswer: true, since });
  const failure = new AbortController();
  const approver = new Approver(outlast, screen, unattended, (error) => failure.abort(error));
  let interrupted = false;
  const interrupt = (): void => {
    if (interrupted) process.exit(INTERRUPTED);
    interrupted = true;
    approver.withdrawUnless();
    outlast.runs.stop(start.id).catch((error: unknown) => failure.abort(error));
  };

  let run = start;
  /** What arrives while a person is typing an answer waits until they have finished. */
  const held: Update[] = [];
  process.on("SIGINT", interrupt);
  try {
    for await (const update of outlast.runs.follow(run.id, { signal: failure.signal, tree })) {
      run = update.run;
      held.push(update);
      approver.withdrawUnless(run);
      if (approver.isPrompting) continue;
      for (const next of held.splice(0)) screen.show(next);
      if (interrupted) continue;
      approver.consider(run);
      if (approver.mustLeave(run)) break;
    }
  } catch (error) {
    throw failure.signal.reason ?? error;
  } finally {
    process.off("SIGINT", interrupt);
    approver.withdrawUnless();
    screen.close();
  }

  if (!options.quiet && !(screen.shownReply === run.answer && outputsAreOne())) printAnswer(run);
  for (const text of unfiredNotices(run)) process.stderr.write(`${paintFor(process.stderr)("yellow", `! ${text}`)}\n`);
  if (run.steps > 0 || !screensOf(run).callsModel) process.stderr.write(`${runLine(run, paintFor(process.stderr))}\n`);
  process.exitCode = interrupted ? INTERRUPTED : exitCodeOf(run);
  return run;
}

/** A file or a pipe gets the answer exactly. A terminal gets it as text, whatever codes it holds. */
export function printAnswer(run: RunView): void {
  const table = screensOf(run).table?.(run, paintFor(process.stdout));
  if (table) process.stdout.write(`${table}\n`);
  const { answer } = run;
  if (answer !== null) process.stdout.write(`${(process.stdout.isTTY ? printable(answer) : answer).trimEnd()}\n`);
}

/** Whether stdout and stderr go to one place, where an answer that was streamed would otherwise appear twice. */
function outputsAreOne(): boolean {
  const [out, err] = [fstatSync(1), fstatSync(2)];
  return out.dev === err.dev && out.ino === err.ino;
}
