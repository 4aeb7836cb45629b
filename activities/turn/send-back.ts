// Small models often put into their text what only a call can do, and then take their work for done.
import { limitReached } from "../../lib/engine/limits.js";
import { NUDGES } from "../../lib/engine/prompts.js";
import { isActive } from "../../lib/engine/run.js";
import type { Transcript } from "../../lib/engine/transcript.js";
import { type Attempt, refreshed } from "../runtime/attempt.js";
import { toolsFor } from "../tools/index.js";

const OWN_MACHINE = /^(local|ollama)\//;
const CALL = /"name"\s*:\s*"([\w-]+)"\s*,\s*"(?:arguments|parameters)"\s*:/g;

/** Says whether it sent the model back to work. That is done once in a turn, since the answer may be as it was meant. */
export async function sentBack(attempt: Attempt): Promise<boolean> {
  const { store, transcripts, run } = attempt;
  if (!OWN_MACHINE.test(run.spec.model) && !run.spec.scanning) return false;
  const text = await reminderFor(attempt, await transcripts.of(run.id));
  if (!text) return false;
  // With no step left, the answer would be lost.
  if (limitReached((await refreshed(attempt)).lineage, "step", Date.now())) return false;
  await store.journal.decide(run.id, (now) =>
    isActive(now) && now.unread === 0 ? [{ type: "message", from: "outlast", text }] : [],
  );
  return true;
}

async function reminderFor(attempt: Attempt, transcript: Transcript): Promise<string | undefined> {
  const { answer, submitted, mayRemind } = transcript;
  if (submitted || !mayRemind) return undefined;
  const names = [...answer.matchAll(CALL)].map(([, name]) => name);
  if (names.length > 0 && (await toolsFor(attempt)).some(({ name }) => names.includes(name))) return NUDGES.textCall;
  return attempt.run.spec.scanning ? NUDGES.unreported : undefined;
}
