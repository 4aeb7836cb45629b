import { isDeepStrictEqual } from "node:util";
import { given, isActive, needsNoMachine, OutlastError, plainCause, type Run, type RunEvent } from "#engine";
import { fetchModels } from "../../../client/local-model.js";
import type { Session } from "../../../client/session.js";
import { requireHere } from "../../../store/cluster.js";
import { portableModels } from "../../index.js";
import type { PlannedSweep } from "./design.js";

/** Stores the larger setup, and leaves the sweep ready to be resumed. `earlier` counts the extensions that it was planned on. */
export async function addExtension(
  session: Session,
  seen: Run,
  earlier: number,
  { setup, spec, blobs = [] }: PlannedSweep,
): Promise<void> {
  const store = await session.store();
  const { id } = seen;
  requireHere(store, seen, "extend it");
  if (seen.placement?.shared && !needsNoMachine(spec, portableModels({ kind: "sweep", setup })))
    throw new OutlastError(`Any worker may serve sweep ${id}, and these members need this machine. Start a new sweep.`);
  if (spec.own_worker && !seen.own_worker)
    throw new OutlastError(
      `Sweep ${id} shares its worker with your other runs, so it cannot have a kill. Start a new sweep.`,
    );

  await fetchModels(session, spec, { kind: "sweep", setup });
  const hidden = spec.hidden && [...new Set([...(seen.spec.hidden ?? []), ...spec.hidden])];
  const { backends, ignored_settings, notify } = spec;
  const changes = Object.fromEntries(
    Object.entries(given({ backends, ignored_settings, notify, hidden })).filter(
      ([name, value]) => !isDeepStrictEqual(value, seen.spec[name as keyof typeof spec]),
    ),
  );
  await store.journal.inTree({ run: id }, async (writer) => {
    const run = await writer.runs.get(id);
    if (isActive(run)) throw new OutlastError(`Sweep ${id} is still running. Wait for it, or pause it.`);
    const events: RunEvent[] = [{ type: "sweep_extended", key: String(earlier), setup }];
    if (Object.keys(changes).length > 0) events.push({ type: "configured", changes });
    if (run.status === "completed")
      events.push({ type: "halted", status: "paused", why: plainCause("It has new runs to make.", id) });
    const { added } = await writer.append(run, ...events);
    if (!added.some(({ type }) => type === "sweep_extended"))
      throw new OutlastError(`Sweep ${id} has just been extended by another command. Try again.`);
    for (const content of blobs) await writer.putBlob(id, content);
  });
}
