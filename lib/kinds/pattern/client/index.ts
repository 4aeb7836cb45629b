import { given, hasEnded, settingsIn } from "#engine";
import { notSentError } from "../../../client/begin.js";
import type { KindClient } from "../../../client/kind.js";
import { DEFAULT_ATTEMPTS } from "../model.js";
import { parseMaxIter } from "./terms.js";
import { hasMissed } from "./until.js";

/** Of the patterns, only an `until` takes hints. */
export const pattern: KindClient<"pattern"> = {
  // A hint goes to the attempt that has yet to finish, or else to the run, which keeps it for those to come.
  async recipient({ runs }, run, setup) {
    if (setup.pattern !== "until") return undefined;
    if (run.status === "completed" || run.stopping) throw notSentError(run.id);
    const last = await runs.find(`${run.id}/${run.children}`);
    const carriesOn = last && (!hasEnded(last) || (last.status !== "completed" && !last.gave_up));
    return carriesOn && !last.spec.no_edits ? last : run;
  },
  async resume(session, seen, options) {
    const setup = await (await session.store()).journal.setupOf(seen);
    if (setup.pattern !== "until" && setup.pattern !== "refine") return {};
    const maxIter = parseMaxIter(options);
    return {
      takes: ["maxIter"],
      own(run) {
        const attempts = maxIter ?? (hasMissed(run) && (setup.count || DEFAULT_ATTEMPTS));
        return attempts ? [{ type: "attempts_added", attempts }] : [];
      },
    };
  },
  // Only its own agent's turns share its model.
  passDown: (parent, changes, child) =>
    given(
      child.model === parent.model
        ? { ...changes, limits: undefined }
        : { approve: changes.approve, ...settingsIn(changes) },
    ),
};
