import type { Departure, Journaled, Run, RunEvent } from "#engine";
import { callId, callsOf, DEPARTURE_TOPIC, recordingOf, rootOf } from "#engine";
import type { Store } from "../../../lib/store/store.js";
import type { Attempt } from "../../runtime/attempt.js";
import { firstDifference, type Incidentals } from "./compare.js";
import { counterpartOf } from "./recording.js";

const COMMAND_TOOLS = ["run_shell", "run_python", "shell_output", "shell_stop"];

type Found = Omit<Departure, "run"> | undefined;

/** Compares the results of `last`, or before any reply the task. It reads only the journal, so it can be repeated. */
export function checkStep(attempt: Attempt, last: Journaled<"reply"> | undefined): Promise<void> {
  return recordFirstDeparture(attempt, (recorded) =>
    last ? inResults(attempt, recorded, last) : inTask(attempt, recorded),
  );
}

/** A gate's output is compared as part of the next attempt's task, but one that passes early has no next attempt. */
export function checkGate(attempt: Attempt, { key, verdict }: RunEvent<"stepped">): Promise<void> {
  return recordFirstDeparture(attempt, async (recorded) => {
    const theirs = await attempt.store.journal.find(recorded.id, "stepped", key);
    if (!theirs || theirs.verdict === verdict) return undefined;
    return { step: null, call: null, tool: "gate", expected: theirs.verdict ?? "", actual: verdict ?? "" };
  });
}

async function recordFirstDeparture(
  { store, run }: Attempt,
  compare: (recorded: Run) => Promise<Found>,
): Promise<void> {
  const top = rootOf(run.id);
  const recorded = await counterpartOf(store, run);
  if (!recorded || (await store.journal.find(top, "notice", DEPARTURE_TOPIC))) return;
  const found = await compare(recorded);
  if (!found) return;
  const departure = { run: run.id, ...found };
  await store.journal.append(top, { type: "notice", topic: DEPARTURE_TOPIC, text: noticeOf(departure), departure });
}

async function inTask({ store, run, lineage }: Attempt, recorded: Run): Promise<Found> {
  const taskOf = async ({ id }: Run): Promise<string> =>
    (await store.journal.all(id, "message")).find(({ from }) => from === "user")?.text ?? "";
  const quotesGate = lineage[1]?.kind === "pattern";
  const difference = firstDifference(await taskOf(recorded), await taskOf(run), incidentals(recorded, run, quotesGate));
  return difference && { step: 0, call: null, tool: null, ...difference };
}

async function inResults({ store, run }: Attempt, recorded: Run, { step, parts }: Journaled<"reply">): Promise<Found> {
  for (const [index, { name: tool }] of callsOf(parts).entries()) {
    const call = callId(step, index);
    const [expected, actual] = await Promise.all([recorded, run].map(({ id }) => wholeResult(store, id, call)));
    if (expected === undefined || actual === undefined) continue;
    const difference = firstDifference(expected, actual, incidentals(recorded, run, COMMAND_TOOLS.includes(tool)));
    if (difference) return { step, call, tool, ...difference };
  }
  return undefined;
}

/** Where a long result is cut depends on the length of the paths in it. */
async function wholeResult({ journal, blobs }: Store, run: string, call: string): Promise<string | undefined> {
  const result = await journal.find(run, "result", call);
  return result?.blob ? (await blobs.get(result.blob)).toString() : result?.text;
}

function incidentals(recorded: Run, run: Run, hasTimes: boolean): Incidentals {
  const ids = [String(recordingOf(run.spec.model)), rootOf(run.id)];
  return { ids, roots: [recorded.spec.roots, run.spec.roots], hasTimes };
}

function noticeOf({ run, step, call, tool, expected, actual }: Departure): string {
  const place = call ? `step ${step} (${tool}, call ${call})` : `the ${tool ?? "task"}`;
  const marked = (sign: string, text: string): string[] => (text ? text.split("\n").map((line) => sign + line) : []);
  const heading = `The replay departs from the recording at ${place}${run === rootOf(run) ? "" : ` of ${run}`}:`;
  return [heading, ...marked("- ", expected), ...marked("+ ", actual)].join("\n");
}
