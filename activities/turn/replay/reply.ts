import type { CallPart, Journaled, Part, Reply, Run, Usage } from "#engine";
import {
  callsOf,
  handleOf,
  NO_TOKENS,
  ProviderError,
  plural,
  ranOnHarness,
  recordingOf,
  redactDeep,
  rootOf,
  textOf,
} from "#engine";
import type { Store } from "../../../lib/store/store.js";
import type { Attempt } from "../../runtime/attempt.js";
import type { ModelQuery } from "../query-model.js";
import { counterpartId, counterpartOf, replacePaths } from "./recording.js";

/** The recording's reply at the run's next step, so a step that is repeated after a crash gets the same one. */
export async function recordedReply(attempt: Attempt, { onText }: ModelQuery): Promise<Reply & { usage: Usage }> {
  const { store, run } = attempt;
  const step = run.steps + 1;
  const reply = await store.journal.find(String(counterpartId(run)), "reply", step);
  const recorded = await requireCounterpart(attempt);
  if (!reply) {
    throw new ProviderError(
      "fatal",
      `The replay ran past the end of the recording: ${recorded.id} has ${plural(recorded.steps, "step")}. To carry on, resume with another --model.`,
    );
  }

  const text = textOf(reply.parts);
  const parts: Part[] = [];
  for (const part of reply.parts) {
    if (part.type === "text") parts.push({ type: "text", text: part.text });
    if (part.type === "call") parts.push(await translateCall(store, part, recorded, run));
  }
  onText(text);
  const stop = isAnswer(reply) && step < recorded.steps ? "pause" : reply.stop;
  return { parts, stop, refusal: reply.refusal, tokens: NO_TOKENS, usage: { ...NO_TOKENS, cost_usd: 0 } };
}

/** It would end the turn. A recording goes on after one if a message came in, which the replay is not sent. */
function isAnswer({ stop, parts }: Journaled<"reply">): boolean {
  return stop === "end" && callsOf(parts).length === 0 && textOf(parts).trim() !== "";
}

async function requireCounterpart({ store, run, lineage }: Attempt): Promise<Run> {
  const top = lineage.at(-1) ?? run;
  const recording = recordingOf(run.spec.model);
  const recorded = await counterpartOf(store, run);
  const refuse = (message: string): never => {
    throw new ProviderError("fatal", message);
  };
  if (!(await counterpartOf(store, { ...top, spec: run.spec })))
    return refuse(`The recording ${recording} has been removed, so the replay cannot go on.`);
  if (!recorded) return refuse(`The replay ran past the end of the recording: there is no ${counterpartId(run)}.`);
  if (ranOnHarness(recorded)) return refuse(`${recorded.id} ran on another harness, so it cannot be replayed.`);
  // A pattern numbers its attempts and its judges together, and the title says which a turn is.
  if (lineage[1]?.kind === "pattern" && recorded.title !== run.title)
    return refuse(`The replay needs "${run.title}" where the recording has "${recorded.title}", so it cannot go on.`);
  return recorded;
}

/** The call with this run's folders, handles, sub-agents and background commands in place of the recording's. */
async function translateCall(store: Store, call: CallPart, recorded: Run, run: Run): Promise<CallPart> {
  const folders = new Map(recorded.spec.roots.map((root, index) => [root, run.spec.roots[index] ?? root]));
  const args = redactDeep(call.args, (text) => replacePaths(text, folders));
  if (typeof args.path === "string") args.path = translateHandle(args.path, recorded, run);
  if (typeof args.run_id === "string") args.run_id = await translateId(store, args.run_id, recorded, run);
  return { type: "call", id: "", name: call.name, args, problem: call.problem };
}

/** A handle may be of an earlier attempt, whose transcript this one continues. */
function translateHandle(path: string, recorded: Run, run: Run): string {
  const call = /^result:(\d+\.\d+)-/.exec(path)?.[1];
  if (!call) return path;
  if (path === handleOf(recorded.id, call)) return handleOf(run.id, call);
  const top = rootOf(run.id);
  for (let sibling = 1; sibling < Number(run.id.slice(top.length + 1)); sibling++) {
    if (path === handleOf(`${recordingOf(run.spec.model)}/${sibling}`, call))
      return handleOf(`${top}/${sibling}`, call);
  }
  return path;
}

async function translateId({ journal }: Store, id: string, recorded: Run, run: Run): Promise<string> {
  if (id.startsWith(`${recorded.id}/`)) return run.id + id.slice(recorded.id.length);
  const started = (await journal.all(recorded.id, "result")).find(({ details }) => details?.run_id === id.trim());
  const own = started && (await journal.find(run.id, "result", started.call))?.details?.run_id;
  return typeof own === "string" ? own : id;
}
