import type { Run, RunOptions, RunView, TurnSpec } from "#engine";
import { DEPARTURE_TOPIC, isActive, isRoot, ranOnHarness, recordingOf, replayModel, rootOf, UsageError } from "#engine";
import type { Store } from "../store/store.js";
import type { Session } from "./session.js";

/** The commands that can start a replay. */
export type Replayer = "run" | "until";

/** Names the recording by its whole id, and leaves the run no other model to pay for. */
export async function replaySpec(
  session: Session,
  spec: TurnSpec,
  { recording, command, options }: { recording: Run; command: Replayer; options: RunOptions },
): Promise<TurnSpec> {
  if (options.fallbackModel) throw new UsageError("A replay calls no model, so it takes no --fallback-model.");
  const obstacle = await obstacleTo(await session.store(), recording, command);
  if (obstacle) throw new UsageError(`Run ${recording.id} cannot be replayed: ${obstacle}.`);
  return { ...spec, model: replayModel(recording.id), models: undefined, fallback_model: undefined, images: undefined };
}

export function notReplayable(model: string): UsageError {
  return new UsageError(
    `${model} can only be the --model of a new \`outlast run\` or \`outlast until\`. Name another model.`,
  );
}

async function obstacleTo(store: Store, run: Run, command: Replayer): Promise<string | undefined> {
  const { kind } = await store.runs.get(rootOf(run.id));
  if (kind !== "turn" && kind !== "pattern")
    return `it is ${isRoot(run.id) ? "a" : "part of a"} ${kind}, whose turns cannot be matched`;
  if (run.kind === "pattern") {
    const { pattern } = await store.journal.setupOf(run);
    if (pattern !== "until") return `it is a ${pattern}, whose turns cannot be matched`;
  }
  const recorded: Replayer = run.kind === "turn" ? "run" : "until";
  if (recorded !== command) return `it needs \`outlast ${recorded}\`, and not \`outlast ${command}\``;
  if (isActive(run)) return `it is still ${run.status}`;
  if (run.total_steps === 0) return "it has no replies";
  if (ranOnHarness(run)) return "it ran on another harness, with that harness's tools";
  if (run.spec.about) return "it is a follow-up question about another run";
  if (run.follows) return `it continues ${run.follows.run}, and only a conversation's first turn can be played`;
  return undefined;
}

export async function replayView({ journal }: Store, { id, spec }: Run): Promise<Pick<RunView, "replay">> {
  const run = recordingOf(spec.model);
  if (run === undefined || !isRoot(id)) return {};
  return { replay: { run, departed: (await journal.find(id, "notice", DEPARTURE_TOPIC))?.departure ?? null } };
}
