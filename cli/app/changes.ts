// A run's changes to files, from any page. Whatever would change the user's files is shown first, and waits for a y.
import { plural } from "#engine";
import { OutlastError, type RunDiff } from "../../lib/client/index.js";
import { mergedLines } from "../render/merged.js";
import { leftLines } from "../render/undone.js";
import type { Block } from "../tui/blocks.js";
import { patchBlocks } from "../tui/patch.js";
import { cut, safeLine } from "../tui/text.js";
import type { App } from "./app.js";
import { read } from "./dialogs.js";

export const CHANGE_HINTS = ["d diff", "u undo", "m merge"];

type Action = (app: App, run: string) => Promise<void>;

/** By the name of the command that does the same on the Run page. */
export const CHANGE_COMMANDS: ReadonlyMap<string, Action> = new Map<string, Action>([
  ["/diff", showDiff],
  ["/undo", undo],
  ["/redo", redo],
  ["/merge", merge],
]);

export async function changeKey(app: App, key: string, run: string): Promise<void> {
  if (key === "d") await showDiff(app, run);
  else if (key === "u") await undo(app, run);
  else if (key === "m") await merge(app, run);
}

async function diffOf({ outlast }: App, run: string): Promise<RunDiff> {
  const diff = await outlast.changes.diff(run, { stat: true });
  if (diff.files.length === 0) throw new OutlastError(`Run ${diff.id} changed no files.`);
  return diff;
}

async function showDiff(app: App, run: string): Promise<void> {
  const diff = await diffOf(app, run);
  read(app, `What run ${diff.id} changed`, patchBlocks(diff));
}

/** A run that has been undone is offered the way back. */
async function undo(app: App, run: string): Promise<void> {
  const { changes } = app.outlast;
  const planned = await changes.undo(run, { dryRun: true, partial: true });
  const left = leftLines(planned);
  if (planned.restored.length === 0) {
    if ((await changes.redo(run, { dryRun: true, partial: true })).restored.length > 0) return redo(app, run);
    throw new OutlastError([`Run ${planned.id} has nothing to undo.`, ...left].join(" "));
  }
  read(app, `Undo run ${planned.id}? These go back to what they were:`, listed(planned.restored, left), {
    name: "undo",
    async act() {
      const undone = await changes.undo(run, { partial: planned.skipped.length > 0 });
      report(
        app,
        `Undid ${plural(undone.restored.length, "file")}. Undo it again to take that back.`,
        leftLines(undone),
      );
    },
  });
}

async function redo(app: App, run: string): Promise<void> {
  const { changes } = app.outlast;
  const planned = await changes.redo(run, { dryRun: true, partial: true });
  const left = leftLines(planned);
  if (planned.restored.length === 0)
    throw new OutlastError([`Run ${planned.id} has nothing to redo.`, ...left].join(" "));
  read(app, `Run ${planned.id} was undone. Bring back its changes to these?`, listed(planned.restored, left), {
    name: "redo",
    async act() {
      const redone = await changes.redo(run, { partial: planned.skipped.length > 0 });
      report(app, `Redid ${plural(redone.restored.length, "file")}.`, leftLines(redone));
    },
  });
}

async function merge(app: App, part: string): Promise<void> {
  const { changes, followUps } = app.outlast;
  const own = await app.outlast.runs.get(part);
  // A task has no branch of its own.
  const run = own.kind === "task" ? await followUps.subject(part) : own;
  const branch = run.branch ?? run.workspace?.branch;
  if (!branch) throw new OutlastError(`Run ${run.id} has no branch. Its changes, if any, are in your folder already.`);
  // The branch of a --worktree run holds all of its conversation.
  const diff = await changes.diff(run.id, { stat: true, conversation: run.kind === "turn" });
  const folder = run.workspace?.repository ?? run.roots[0] ?? run.cwd;
  read(
    app,
    `Merge ${branch} into what is checked out in ${folder}?`,
    diff.files.length > 0 ? patchBlocks(diff) : [{ kind: "note", text: "The run has changed no files." }],
    {
      name: "merge",
      async act() {
        const [done = "", ...left] = mergedLines(await changes.merge(run.id));
        report(app, done, left);
      },
    },
  );
}

function listed(paths: readonly string[], left: readonly string[]): Block[] {
  return [
    ...left.map((text): Block => ({ kind: "note", text, tone: "yellow" })),
    {
      kind: "custom",
      text: paths.join("\n"),
      draw: (width) => paths.map((path) => cut(`  ${safeLine(path, 1000)}`, width)),
    },
  ];
}

function report(app: App, done: string, left: readonly string[]): void {
  app.say([done, ...left].join(" "), left.length > 0 ? "yellow" : "green");
}
