import { setMaxListeners } from "node:events";
import type { Halt, Launch, NextStep, RunEvent } from "#engine";
import {
  accessOf,
  HaltError,
  harnessOf,
  isActive,
  LACKS,
  limitReached,
  messageOf,
  OUTCOME_UNKNOWN,
  oneLine,
  ProviderError,
  plainCause,
  promptOf,
} from "#engine";
import { nextMove } from "../../lib/kinds/turn/next-move.js";
import { isDiskFull } from "../../lib/store/disk.js";
import { blamingInstallation, InstallationError } from "../../lib/system/reinstall.js";
import { inWorktree } from "../../lib/system/worktree-variables.js";
import { type Attempt, refresh } from "../runtime/attempt.js";
import { takeBaseline, takeCheckpoint } from "../runtime/checkpoint.js";
import { callCounted } from "../runtime/model-calls.js";
import { Command } from "../sandbox/commands.js";
import { hookContextOf } from "../tools/extensions/hooks.js";
import { requireRoots } from "../tools/files/roots.js";
import { briefingOf } from "../turn/briefing.js";
import { hooksOf } from "../turn/hooks.js";
import { afterModelFailure, isWorthRetrying } from "../turn/model-failure.js";
import { findHarness } from "./find.js";
import { type Harness, type HarnessTurn, LoopInterrupted } from "./harness.js";
import { callLentTool } from "./lent-calls.js";
import { HarnessRecorder } from "./recorder.js";

/** With neither `nextStep` nor `error`, the loop ended normally. */
interface LoopResult {
  /** Set if Outlast ended the loop. It is returned to the workflow. */
  nextStep?: NextStep;
  error?: unknown;
}

/** Runs a harness's whole loop as one activity. */
export async function runHarness(attempt: Attempt): Promise<NextStep> {
  requireRoots(attempt.run.spec);
  const earlier = attempt.run.launch;
  const launch = earlier ?? (await beginLaunch(attempt));
  if (!launch) return { next: "continue" };
  const harness = await findHarness(hookContextOf(attempt), launch.harness);
  const recorder = new HarnessRecorder(attempt, launch);
  if (earlier && !harness.reattaches) return endLaunch(attempt, launch, recorder, { error: new LoopInterrupted() });

  const ending = await runLoop(attempt, harness, launch, recorder);
  // An attempt that was superseded or shut down leaves the outcome to the next one.
  if (attempt.signal.aborted && !attempt.stop.aborted) throw attempt.signal.reason;
  return endLaunch(attempt, launch, recorder, ending);
}

/** Journals the intent. Of two attempts that overlap, only one is given the launch. */
async function beginLaunch(attempt: Attempt): Promise<Launch | undefined> {
  const { store, transcripts, run, environment, notice } = attempt;
  const harness = harnessOf(run.spec);
  const transcript = await transcripts.of(run.id);
  if (!harness || nextMove(transcript, hooksOf(attempt).finishingTool).do !== "ask") return undefined;
  const access = accessOf(run.spec);
  // Checked again here, because a pattern makes its judge read-only after the spec was validated.
  if (!(await findHarness(hookContextOf(attempt), harness)).access.includes(access))
    throw new HaltError({ status: "failed", why: plainCause(`${harness} ${LACKS[access]}.`) });
  const launch: Launch = {
    key: `h${(run.launches ?? 0) + 1}`,
    harness,
    model: run.spec.model,
    access,
    command: Command.reserve(store.home, run.id).key,
    steps: run.steps,
    read: transcript.inbox.length,
  };
  if (launch.access === "write") await takeBaseline({ store, run, call: launch.key, env: environment.shell });
  if (access !== "lent" && transcript.messages.length === 0) {
    const text = `${harness} uses its own tools. Outlast's sandbox, list of secret files and extensions do not cover them.`;
    await notice("own tools", text);
  }
  const { added } = await store.journal.append(run.id, { type: "launched", ...launch });
  return added.length > 0 ? launch : undefined;
}

async function runLoop(
  attempt: Attempt,
  harness: Harness,
  launch: Launch,
  recorder: HarnessRecorder,
): Promise<LoopResult> {
  const { store, transcripts, run, environment } = attempt;
  const { model, access } = launch;
  const over = new AbortController();
  const ending: LoopResult = {};
  const end = (how: LoopResult): void => {
    if (!over.signal.aborted) Object.assign(ending, how);
    over.abort(new Error("The turn is over."));
  };
  // The lent tools died with the earlier attempt, so its loop is only stopped and its usage recorded.
  if (run.launch && access === "lent") end({ nextStep: { next: "continue" } });

  // Reports and calls are taken one at a time, in the order that they came.
  let queue: Promise<unknown> = Promise.resolve();
  const enqueue = <T>(work: () => Promise<T>): Promise<T> => {
    const done = queue.then(work);
    queue = done.catch((error: unknown) => end({ error }));
    return done;
  };
  // First, since a briefing adds the workspace's facts to the task.
  const { system, tools } =
    access === "lent"
      ? (await briefingOf(attempt)).briefing
      : { system: run.spec.system ?? run.spec.instructions ?? "", tools: [] };
  const { messages, inbox } = await transcripts.of(run.id);
  const turn: HarnessTurn = {
    model,
    settings: run.spec,
    agent: access === "lent" ? undefined : run.spec.harness_agent,
    access,
    environment: { ...environment, shell: inWorktree(run.spec, environment.shell) },
    passEnv: run.spec.pass_env,
    roots: run.spec.roots,
    confined: run.spec.sandbox !== "process",
    system,
    tools,
    redact: attempt.redact,
    home: store.home,
    prompt: promptOf(messages, inbox.slice(0, launch.read)),
    command: new Command(store.home, run.id, launch.command),
    signal: AbortSignal.any([attempt.signal, over.signal]),
    stop: AbortSignal.any([access === "lent" ? attempt.signal : attempt.stop, over.signal]),
    callModel: (request) => callCounted(attempt, launch.model, request),
    call: (name, args) =>
      enqueue(async () => {
        turn.signal.throwIfAborted();
        const outcome = await callLentTool(attempt, launch, recorder, { name, args, signal: turn.signal });
        if ("text" in outcome) return outcome;
        end({ nextStep: outcome });
        throw over.signal.reason;
      }),
    report: (report) =>
      enqueue(async () => {
        if (report.type === "retrying") {
          // A retry pauses the run's clock, which must keep running during a tool call.
          if (turn.signal.aborted || recorder.hasOpenCall) return;
          // Some CLIs would try a wrong address, or a spent quota, for ever.
          const { error } = report;
          if (error.fault !== "transient" && !(await isWorthRetrying(await refresh(attempt), error)))
            return end({ error });
        }
        await recorder.record(report);
        // With lent tools, the limit is checked after the call that this reply makes, since that has been paid for.
        if (report.type !== "usage" || access === "lent" || !harness.metered) return;
        if (limitReached((await refresh(attempt)).lineage, "step", Date.now())) end({ nextStep: { next: "continue" } });
      }),
  };
  setMaxListeners(0, turn.signal);

  try {
    if (!run.launch) await hooksOf(attempt).beforeModel?.(attempt);
    await blamingInstallation(() => harness.run(turn));
  } catch (error) {
    if (!turn.signal.aborted) end({ error });
  }
  await queue;
  if (attempt.stop.aborted) end({ nextStep: { next: "continue" } });
  // Rejects any call that arrives after the loop has ended.
  over.abort();
  return ending;
}

/** Ends the launch, in one write with its answer or with the halt that keeps it from being run again. */
async function endLaunch(
  attempt: Attempt,
  launch: Launch,
  recorder: HarnessRecorder,
  { nextStep, error }: LoopResult,
): Promise<NextStep> {
  const { store, transcripts, run, environment } = attempt;
  if (isDiskFull(error) || error instanceof InstallationError) throw error;
  await new Command(store.home, run.id, launch.command).stop();
  const { hasOpenCall } = recorder;
  await recorder.close();
  await takeCheckpoint({ store, run, call: launch.key, env: environment.shell });

  // A lent call that is still open is Outlast's own, and the turn's loop finishes it.
  const open = launch.access === "lent" ? [] : [...(await transcripts.of(run.id)).openCalls];
  const results = open.map(
    ([call, { name }]): RunEvent => ({
      type: "result",
      call,
      tool: name,
      text: `ERROR: ${OUTCOME_UNKNOWN}`,
      error: true,
    }),
  );
  const isSilent = !nextStep && !error && !recorder.answer && !hooksOf(attempt).finishingTool;
  const halt = haltAfter(attempt, launch, isSilent ? new Error("It ended without an answer.") : error, hasOpenCall);
  const answer = nextStep || error || halt ? [] : [recorder.lastReply()];
  if (answer.length > 0 && !recorder.hasUsage) {
    const text = `${launch.harness} reported no usage, so this run's totals and caps leave its work out.`;
    await attempt.notice("unmetered", text);
  }
  await store.journal.decide(run.id, (now) => {
    if (now.launch?.key !== launch.key) return [];
    const halted: RunEvent[] = halt && isActive(now) && !now.stopping ? [{ type: "halted", ...halt }] : [];
    return [...results, ...answer, { type: "launch_ended", key: launch.key }, ...halted];
  });
  if (!halt && error instanceof ProviderError) return afterModelFailure(await refresh(attempt), error);
  return nextStep ?? { next: "continue" };
}

/** A loop that may have been in the middle of a write is launched again only by the user. */
function haltAfter(
  { run, redact }: Attempt,
  { harness, access }: Launch,
  error: unknown,
  hasOpenCall: boolean,
): Halt | undefined {
  if (!error) return undefined;
  if (!(error instanceof LoopInterrupted || error instanceof ProviderError))
    return { status: "failed", why: plainCause(`${harness} failed: ${oneLine(redact(messageOf(error)), 600)}`) };
  if (access !== "write" || (error instanceof ProviderError && !hasOpenCall)) return undefined;
  return {
    status: "paused",
    why: plainCause(`${harness} was cut off, and may have changed files or run commands.`, run.id, "relaunch"),
  };
}
