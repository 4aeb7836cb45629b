// Small models often put into their text what only a call can do, and then take their work for done.

import { limitReached } from "../../lib/engine/limits.js";
import { providerOf } from "../../lib/engine/models.js";
import { type Nudge, nudge, nudgeEvent } from "../../lib/engine/nudges.js";
import { isActive } from "../../lib/engine/run.js";
import type { Transcript } from "../../lib/engine/transcript.js";
import { type Attempt, refresh } from "../runtime/attempt.js";
import { toolsFor } from "../tools/index.js";
import { hooksOf } from "./hooks.js";

const CALL = /"name"\s*:\s*"([\w-]+)"\s*,\s*"(?:arguments|parameters)"\s*:/g;

/** Says whether it sent the model back to work. That is done once in a turn, since the answer may be as it was meant. */
export async function remindIfNeeded(attempt: Attempt): Promise<boolean> {
  const { store, transcripts, run } = attempt;
  if (providerOf(run.spec.model).kind !== "self-hosted" && !hooksOf(attempt).reminder) return false;
  const reminder = await reminderFor(attempt, await transcripts.of(run.id));
  if (!reminder) return false;
  // With no step left, the answer would be lost.
  if (limitReached((await refresh(attempt)).lineage, "step", Date.now())) return false;
  await store.journal.decide(run.id, (now) => (isActive(now) && now.unread === 0 ? [nudgeEvent(reminder)] : []));
  return true;
}

async function reminderFor(attempt: Attempt, transcript: Transcript): Promise<Nudge | undefined> {
  const { answer, submitted, mayRemind } = transcript;
  if (submitted || !mayRemind) return undefined;
  const names = [...answer.matchAll(CALL)].map(([, name]) => name);
  if (names.length > 0 && (await toolsFor(attempt)).some(({ name }) => names.includes(name))) return nudge("text_call");
  return hooksOf(attempt).reminder;
}
