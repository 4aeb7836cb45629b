import type { Journaled, Progress, Run, RunEvent, RunRef } from "#engine";
import { causeText, HaltError, oneLine, plainCause } from "#engine";
import { type Ask, GAVE_UP, type PatternSetup, REFUSED, type Taken } from "../../lib/kinds/pattern/model.js";
import { type FieldsOf, fillIn, GIVEN, paragraphs } from "../../lib/kinds/pattern/text.js";
import { GRAMMARS, type ParsedReply, Unclear } from "../../lib/kinds/pattern/verdicts.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Store } from "../../lib/store/store.js";
import type { Attempt } from "../runtime/attempt.js";
import { type Child, mustWait, resumeChild, spawn } from "../runtime/children.js";

export interface PatternState {
  setup: PatternSetup;
  /** The finished steps, by number. */
  steps: Map<number, Journaled<"stepped">>;
  fieldsOf: FieldsOf;
}

export async function loadPatternState({ journal }: Store, run: Run<"pattern">): Promise<PatternState> {
  const setup = await journal.setupOf(run);
  const steps = new Map((await journal.all(run.id, "stepped")).map((event) => [Number(event.key), event]));
  return { setup, steps, fieldsOf: (step) => (step === GIVEN ? setup.given : steps.get(step)?.fields) };
}

export async function takeTurns(
  attempt: Attempt<"pattern">,
  input: RunRef & { step: number; asks: Ask[] },
): Promise<Progress<Taken[]>> {
  const { store, run } = attempt;
  const { step, asks } = input;
  const state = await loadPatternState(store, run);
  const finished = asks.flatMap((_, index) => state.steps.get(step + index) ?? []);
  if (finished.length === asks.length) return { next: "done", value: finished.map(summarizeStep) };

  const { children, start } = await spawn(store, run.id, `step ${step}`, async () => {
    const hints = await store.journal.all(run.id, "message");
    return asks.map((ask) => childFor(run, state, ask, ask.isAttempt ? hints : []));
  });
  if (mustWait(attempt.lineage, children)) return { next: "wait", start };

  const events: RunEvent[] = [];
  for (const [index, child] of children.entries()) {
    const ask = asks[index] as Ask;
    const reading = read(child, ask);
    if ("problem" in reading) return { ...(await tryAgain(attempt, child, ask, reading.problem)), start };
    const fields = { answer: String(child.answer), ...reading.fields };
    events.push({ type: "stepped", key: String(step + index), label: ask.label, turn: child.id, ...reading, fields });
  }
  await store.journal.append(run.id, ...events);
  return takeTurns(attempt, input);
}

function childFor(
  parent: Run,
  { setup, steps, fieldsOf }: PatternState,
  ask: Ask,
  hints: Array<Journaled<"message">>,
): Child {
  const { by, label, prompt, may, after, grammar } = ask;
  // The pattern's limits cover all its turns together.
  const cast = setup.cast[by] ?? { ...parent.spec, limits: {} };
  const spec = { ...cast, faults: ask.isAttempt ? parent.spec.faults : undefined };
  // Every attempt is given every hint, so none is lost by arriving just as one begins.
  const said = hints.map(({ from, text }) => (from === "user" ? `A hint from the user: ${text}` : text));
  const attachments = hints.flatMap((hint) => hint.attachments ?? []);
  return {
    task: fillIn<string>(paragraphs(prompt, ...said, grammar && GRAMMARS[grammar].format), fieldsOf),
    events: attachments.length > 0 ? [{ type: "message", from: "user", text: "The hints' files.", attachments }] : [],
    title: label,
    spec: { ...spec, ...(may === "read" && { read_only: true }), ...(may === "run" && { no_edits: true }) },
    follows: after === "context" ? setup.contexts[by] : after === undefined ? undefined : steps.get(after)?.turn,
  };
}

function read(child: Run, { label, grammar, isAttempt }: Ask): ParsedReply | { problem: string } {
  const { id, status, why, answer, gave_up, refused, files_changed } = child;
  if (isAttempt && status === "failed" && gave_up) return { verdict: GAVE_UP, fields: { answer: gave_up } };
  if (status !== "completed") return { problem: `${id} (${label}) did not complete: ${causeText(why)}` };
  if (isAttempt && files_changed.length === 0 && refused?.some(({ needs_person }) => !needs_person))
    return { verdict: REFUSED, fields: {} };
  try {
    return grammar ? GRAMMARS[grammar].read(String(answer)) : { fields: {} };
  } catch (error) {
    if (!(error instanceof Unclear)) throw error;
    const said = oneLine(String(answer), 200);
    return { problem: `The answer of ${id} (${label}) is unclear: ${error.message}. It said: "${said}"` };
  }
}

/** A turn with no usable answer fails the pattern. If the pattern has been resumed since, that turn carries on. */
async function tryAgain(
  { store, run }: Attempt<"pattern">,
  child: Run,
  ask: Ask,
  problem: string,
): Promise<{ next: "wait" }> {
  if (child.resumed_at >= run.resumed_at) throw new HaltError({ status: "failed", why: plainCause(problem) });
  const format = child.status === "completed" && ask.grammar && GRAMMARS[ask.grammar].format;
  const reminder: RunEvent[] = format ? [{ type: "message", from: "outlast", text: format }] : [];
  await resumeChild(store, child, ...reminder);
  return { next: "wait" };
}

function summarizeStep({ verdict, fields: { answer = "" } }: RunEvent<"stepped">): Taken {
  const plain = answer.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim().replace(/[.!]$/, "");
  return { verdict, fingerprint: hashOf(plain).slice(0, 16) };
}
