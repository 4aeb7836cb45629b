import { printable } from "#engine";
import type { Outlast } from "../../../lib/client/index.js";
import { LiveOutput } from "../../../lib/client/live-output.js";
import type { Store } from "../../../lib/store/store.js";
import { tailLines, withOutput } from "../../render/output-tail.js";
import { label } from "../../render/text.js";
import type { TranscriptBlock } from "./schemas.js";

/** The set-up, gate or tests that the run is at. No reply asked for them, so no block stands for them. */
export async function userCommandOf({ records }: Outlast, store: Store, run: string): Promise<TranscriptBlock[]> {
  const seq = await store.journal.nthLast(run, 1, { type: "call_started" });
  const { value: started } = seq === undefined ? { value: undefined } : await store.journal.read(run, seq - 1).next();
  const [tool] = (started?.type === "call_started" && /^(set-up|gate|test)(?=-)/.exec(started.call)) || [];
  const command = tool && (await records.command(run, String(started.intent.key)));
  if (!tool || !command || command.outcome) return [];

  const [printed] = await new LiveOutput(store).read([started]);
  const output = printable(tailLines(printed && withOutput(undefined, printed), true).join("\n"));
  const subject = tool === "set-up" ? label((await store.runs.get(run)).spec.workspace?.setup?.command ?? "") : "";
  const nothing = { summary: "", args: "", diff: null };
  return [{ seq: Number.MAX_SAFE_INTEGER, run, kind: "call", state: "running", tool, subject, output, ...nothing }];
}
