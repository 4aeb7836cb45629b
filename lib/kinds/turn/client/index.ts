import { hasEnded, nudge, nudgeEvent, type Run, rootOf } from "#engine";
import { lastTurn, notSentError } from "../../../client/begin.js";
import type { KindClient } from "../../../client/kind.js";
import { inherited } from "../delegation.js";

export const turn: KindClient<"turn"> = {
  async recipient({ runs }, run) {
    const takesHint = run.blocked && (await lastTurn(runs, run)).id === run.id;
    if ((hasEnded(run) && !takesHint) || run.stopping) throw notSentError(run.id, anotherTurn(run));
    return run;
  },
  resume: async () => ({ own: ({ blocked }) => (blocked ? [nudgeEvent(nudge("resumed"))] : []) }),
  adviceWhenOver: anotherTurn,
  passDown: inherited,
};

function anotherTurn({ id }: Run): string {
  return `Begin another turn with \`outlast run --resume ${rootOf(id)} TEXT\`.`;
}
