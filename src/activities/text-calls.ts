// Small models often write a call into their text, where it does nothing, and then take their work for done.

import { NUDGES } from "../core/prompts.js";
import { isActive } from "../core/run.js";
import type { Attempt } from "./attempt.js";
import { toolsFor } from "./tools/index.js";

const OWN_MACHINE = /^(local|ollama)\//;
const CALL = /"name"\s*:\s*"([\w-]+)"\s*,\s*"(?:arguments|parameters)"\s*:/g;

/** Says whether it sent the model back. That is done once in a turn, since an answer may quote a call on purpose. */
export async function sentBackForTextCall(attempt: Attempt): Promise<boolean> {
  const { store, transcripts, run } = attempt;
  if (!OWN_MACHINE.test(run.spec.model)) return false;
  const { answer, submitted, mayRemind } = await transcripts.of(run.id);
  const names = [...answer.matchAll(CALL)].map(([, name]) => name);
  if (submitted || !mayRemind || names.length === 0) return false;
  if (!(await toolsFor(attempt)).some(({ name }) => names.includes(name))) return false;

  await store.journal.decide(run.id, (now) =>
    isActive(now) && now.unread === 0 ? [{ type: "message", from: "outlast", text: NUDGES.textCall }] : [],
  );
  return true;
}
