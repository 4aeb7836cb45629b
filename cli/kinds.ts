import type { EventType, Journaled, KindEvent, RunKind, RunView } from "#engine";
import { EXIT_CODES, FAILED } from "./exit-codes.js";
import { fix } from "./fix/kind.js";
import { fleet, fleetEvents } from "./fleet/kind.js";
import type { EventDisplay, EventScreens, KindScreens } from "./kind.js";
import { pattern, patternEvents } from "./pattern/kind.js";
import type { Screen, ScreenOptions } from "./render/screen.js";
import { scan, scanEvents } from "./scan/kind.js";
import { sweep, sweepEvents } from "./sweep/kind.js";
import { trial, trialEvents } from "./trial/kind.js";
import { turn } from "./turn/kind.js";
import { task, work, workEvents } from "./work/kind.js";

const beat: KindScreens = { exitCode: (run) => (run.schedule_kind === "scan" ? scan.exitCode?.(run) : undefined) };

const KIND_SCREENS: Record<RunKind, KindScreens> = { turn, pattern, fleet, sweep, trial, scan, beat, work, task, fix };

const KIND_EVENTS: EventScreens<KindEvent> = {
  ...patternEvents,
  ...fleetEvents,
  ...sweepEvents,
  ...trialEvents,
  ...scanEvents,
  ...workEvents,
};

export function screensOf({ kind }: { kind: RunKind }): KindScreens {
  return KIND_SCREENS[kind] ?? {};
}

/** Empty for an engine event, or for one from a later release. */
export function displayOf(event: Journaled): EventDisplay {
  return (KIND_EVENTS as Partial<Record<EventType, (event: Journaled) => EventDisplay>>)[event.type]?.(event) ?? {};
}

/** A run that completed with a negative verdict has failed, as far as a shell is concerned. */
export function exitCodeOf(run: RunView): number {
  return screensOf(run).exitCode?.(run) ?? (run.passed === false ? FAILED : EXIT_CODES[run.status]);
}

export async function screenFor(run: RunView, out: NodeJS.WriteStream, options: ScreenOptions): Promise<Screen> {
  const Own = (await screensOf(run).screen?.()) ?? (await import("./turn/screen.js")).TurnScreen;
  return new Own(out, options);
}

export function needsTree(run: RunView, options: ScreenOptions = {}): boolean {
  return screensOf(run).needsTree?.(options) ?? false;
}
