import type { Journaled } from "../../lib/engine/events.js";
import type { Run } from "../../lib/engine/run.js";
import type { PatternSetup } from "../../lib/kinds/pattern/model.js";
import { type FieldsOf, GIVEN } from "../../lib/kinds/pattern/text.js";
import type { Store } from "../../lib/store/store.js";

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
