import type { Run, RunEvent, TurnSpec } from "#engine";
import {
  changesSchema,
  given,
  hasEnded,
  isInOutage,
  OutlastError,
  rootOf,
  settingsIn,
  splitCamelCase,
  UsageError,
} from "#engine";
import { requireHere } from "../store/cluster.js";
import { readEnvironment, saveEnvironment } from "../system/handover.js";
import { lastTurn } from "./begin.js";
import type { EventsFor, ResumeOptions } from "./kind.js";
import { clientOf } from "./kinds.js";
import { environmentFor, type Session } from "./session.js";
import { changesTo } from "./spec.js";

const OWNERS: Record<string, string> = {
  maxIter: "an until or a work run",
  maxCalls: "a fleet",
  maxAgentCost: "a fleet",
};

/** Checks the options, and returns the events to write to the run and to each descendant. */
export async function planResume(
  session: Session,
  seen: Run,
  options: ResumeOptions,
): Promise<{ own: EventsFor; below: EventsFor; above?: EventsFor }> {
  const store = await session.store();
  const { runs, home } = store;
  const { id } = seen;
  requireHere(store, seen, "resume it");
  const { neverResumed } = clientOf(await runs.get(rootOf(id)));
  if (neverResumed) throw new UsageError(`Run ${id} ${neverResumed}`);

  const owner = (await runs.above(id)).find((run) => clientOf(run).resumesChildren && hasEnded(run));
  if (owner)
    throw new UsageError(`Run ${id} is a part of ${owner.id}, which has ended. Use \`outlast resume ${owner.id}\`.`);

  const client = clientOf(seen);
  const isCommon = ([name]: [string, unknown]): boolean => name in changesSchema.shape;
  const asked = Object.entries(given(options));
  const environment = environmentFor(session, seen.spec, readEnvironment(home, id)?.added_mcp_servers);
  const { limits: common, ...changes } = await changesTo(
    session,
    seen.spec,
    Object.fromEntries(asked.filter(isCommon)),
  );
  const ofKind = (await client.resume?.(session, seen, options, common)) ?? {};
  const [refused] =
    asked.find((option) => !isCommon(option) && !ofKind.takes?.some((name) => name === option[0])) ?? [];
  if (refused)
    throw new UsageError(
      `Run ${id} takes no --${splitCamelCase(refused, "-")}${OWNERS[refused] ? `, which is for ${OWNERS[refused]}` : ""}.`,
    );

  const last = await lastTurn(runs, seen);
  const isOver = seen.status === "completed" || last.id !== id;
  if (isOver && !(await runs.hasBelow(id, ["paused"]))) {
    const why = last.id === id ? "has completed" : `was followed by run ${last.id}`;
    throw new OutlastError(
      `Run ${id} ${why}, so there is nothing to resume. ${client.adviceWhenOver?.(seen) ?? ""}`.trimEnd(),
    );
  }

  await ofKind.prepare?.();
  const limits = { ...common, ...ofKind.limits };
  return {
    own(run) {
      if (run.stopping) throw new OutlastError(`Run ${id} is stopping. Resume it once it has stopped.`);
      saveEnvironment(home, id, environment);
      if (isOver) return configured({ limits });
      return [...configured(changes), ...(ofKind.own?.(run) ?? []), { type: "resumed", limits }];
    },
    above: ofKind.above,
    below: (run) => [
      ...passedDown(seen, changes, run),
      ...(ofKind.below?.(run) ?? []),
      ...(run.status === "paused" || isInOutage(run) ? [{ type: "resumed", limits: {} } as const] : []),
    ],
  };
}

/** What a change to `parent` means for a run under it. */
export function passedDown(parent: Run, changes: Partial<TurnSpec>, child: Run): RunEvent[] {
  return configured(
    clientOf(parent).passDown?.(parent.spec, changes, child.spec) ??
      given({ approve: changes.approve, ...settingsIn(changes) }),
  );
}

function configured(changes: Partial<TurnSpec>): RunEvent[] {
  return Object.keys(changes).length > 0 ? [{ type: "configured", changes }] : [];
}
