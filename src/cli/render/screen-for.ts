import type { RunView } from "../../client/index.js";
import { FleetScreen } from "./fleet-screen.js";
import { PatternScreen } from "./pattern-screen.js";
import type { Screen, ScreenOptions } from "./screen.js";
import { SweepScreen } from "./sweep-screen.js";
import { TurnScreen } from "./turn-screen.js";

/** The screen for this kind of run, and whether it must be given the events of the whole tree. */
export function screenFor(
  run: RunView,
  out: NodeJS.WriteStream,
  options: ScreenOptions,
): { screen: Screen; tree: boolean } {
  if (run.kind === "sweep") return { screen: new SweepScreen(out, options), tree: false };
  if (run.kind === "pattern") return { screen: new PatternScreen(out, options), tree: true };
  return run.kind === "fleet"
    ? { screen: new FleetScreen(out, options), tree: true }
    : { screen: new TurnScreen(out, options), tree: false };
}
