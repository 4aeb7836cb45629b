import type { Agent } from "../kinds/fleet/members.js";
import type { FleetSetup } from "../kinds/fleet/model.js";
import type { SweepSetup } from "../kinds/sweep/model.js";
import type { RunEvent } from "./events.js";
import type { TurnSpec } from "./spec.js";

/** One of the machines that share a store. `machine` is also the name of its task queue, and `host` is for people. */
export interface Site {
  machine: string;
  host: string;
}

/** Where a tree of runs was started. Only a store that machines can share records it. */
export interface Placement extends Site {
  /** Any worker may serve it. Otherwise only that machine's do. */
  shared: boolean;
}

/** The others read a file, or run a program, that is on the user's machine. */
const REACHABLE_ANYWHERE = /^(anthropic|openai|openrouter|bedrock|gemini|ollama|local|mock)\//;

/** Any other harness is a program on the user's machine, whatever its model. */
const OWN_LOOP = [undefined, "mock", "noisy", "anthropic"];

export function needsNoMachine({ kind, spec, setup }: Omit<RunEvent<"started">, "type">): boolean {
  if (kind !== "fleet" && kind !== "sweep") return false;
  if (kind === "sweep" && (setup as SweepSetup).scoring.by === "command") return false;
  const members = membersOf({ setup });
  return (
    !touchesMachine(spec) &&
    members.every(({ model, harness }) => REACHABLE_ANYWHERE.test(model) && OWN_LOOP.includes(harness))
  );
}

/** A sandbox's image is never pulled, so it too is on one machine. */
export function touchesMachine({ roots, read_outside, sandbox, notify, hooked }: TurnSpec): boolean {
  return roots.length > 0 || read_outside || ["process", "docker"].includes(sandbox) || Boolean(notify || hooked);
}

/** All who call a model in a fleet or a sweep. */
export function membersOf(started: { setup?: unknown }): Array<Pick<Agent, "model" | "harness">> {
  const setup = started.setup as FleetSetup | SweepSetup;
  if ("agents" in setup) return setup.agents;
  const judge = setup.scoring.by === "judge" ? [{ model: setup.scoring.model }] : [];
  return [...judge, ...[...setup.cells, ...setup.baselines].flatMap(({ template }) => membersOf({ setup: template }))];
}
