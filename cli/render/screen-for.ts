import type { RunView } from "../../lib/client/index.js";
import { FleetScreen } from "../fleet/screen.js";
import { PatternScreen } from "../pattern/screen.js";
import { SweepScreen } from "../sweep/screen.js";
import { TurnScreen } from "../turn/screen.js";
import type { Screen, ScreenOptions } from "./screen.js";

/** Whether the run's screen must be given the events of the whole tree. */
export function needsTree({ kind }: RunView, { full }: ScreenOptions = {}): boolean {
  return kind === "fleet" || kind === "pattern" || (kind === "sweep" && full === true);
}

export function screenFor({ kind }: RunView, out: NodeJS.WriteStream, options: ScreenOptions): Screen {
  if (kind === "sweep") return new SweepScreen(out, options);
  if (kind === "pattern") return new PatternScreen(out, options);
  return kind === "fleet" ? new FleetScreen(out, options) : new TurnScreen(out, options);
}
