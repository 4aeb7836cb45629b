import { Flags, type Interfaces } from "@oclif/core";
import { type FleetOptions, UsageError } from "../../lib/client/index.js";
import {
  asOptions,
  detachFlag,
  LIMIT,
  limitFlags,
  modelSettingFlags,
  REPEATED,
  runFlags,
  without,
} from "../flags/run.js";

const FAULT = { helpGroup: "FAULT" };

/** What a sweep varies. `fleet` takes each of these once, and `sweep` any number of times. */
export const AXES = {
  strategy: {
    char: "s",
    description: "How the agents coordinate: blackboard by default. See `outlast list strategies`.",
    helpValue: "NAME",
  },
  fleet: {
    char: "f",
    description: "Members as MODEL*COUNT or HARNESS@BACKEND:MODEL*COUNT, separated by commas.",
    helpValue: "FLEET",
  },
  drop: { ...FAULT, description: "Agents that go dark: a fraction below 1, or a count.", helpValue: "N" },
} as const;

/** `resume` takes these too. */
export const agentLimitFlags = {
  "max-calls": Flags.integer({
    ...LIMIT,
    description: "The most tool calls in one turn of a fleet's agent: 16.",
    helpValue: "N",
  }),
  "max-agent-cost": Flags.string({
    ...LIMIT,
    description: "A fleet's agent that has spent this much does no more.",
    helpValue: "USD",
  }),
};

/** All the others, which a fleet and a sweep share. */
export const sharedFleetFlags = {
  option: Flags.string({ ...REPEATED, char: "o", description: "An option of the strategy.", helpValue: "KEY=VALUE" }),
  web: Flags.boolean({ allowNo: true, description: "Give the agents the web tools. On by default." }),
  python: Flags.boolean({ allowNo: true, description: "Give the agents run_python. On by default." }),
  "peer-updates": Flags.boolean({ allowNo: true, description: "Add the board's news to tool results. On by default." }),
  "drop-after": Flags.integer({
    ...FAULT,
    description: "The tool calls that a victim makes first. By default 2, but never an answer.",
    helpValue: "N",
  }),
  fault: Flags.string({
    ...REPEATED,
    ...FAULT,
    description: "dark, liar, lost-message or any fault of `outlast run`, as in liar:agents=1,answer=41.",
    helpValue: "KIND:KEY=VALUE,…",
  }),
  seed: Flags.integer({
    ...FAULT,
    description: "Chooses the victims. Random by default, and recorded.",
    helpValue: "N",
  }),
  ...agentLimitFlags,
  "max-cost": limitFlags["max-cost"],
  "max-tokens": limitFlags["max-tokens"],
  "max-wall": limitFlags["max-wall"],
  sandbox: runFlags.sandbox,
  "allow-host": runFlags["allow-host"],
  ...modelSettingFlags,
  context: runFlags.context,
  notify: runFlags.notify,
  id: runFlags.id,
  detach: detachFlag,
};

export const dashboardFlag = Flags.boolean({
  description: "Show a live dashboard in place of the transcript.",
  exclusive: ["detach", "plain", "full", "json"],
});

/** Whether a fleet or a sweep is exported or removed when it halts. */
export const saveFlags = {
  "runs-dir": Flags.string({
    description: "Export the run to a new folder under this one when it ends.",
    helpValue: "DIR",
    exclusive: ["detach"],
  }),
  "no-save": Flags.boolean({ description: "Remove the run when it ends.", exclusive: ["detach"] }),
};

export const fleetFlags = {
  strategy: Flags.string(AXES.strategy),
  fleet: Flags.string(AXES.fleet),
  drop: Flags.string(AXES.drop),
  ...sharedFleetFlags,
};

/** A fleet's limits also take 0 for no cap. */
function cap(typed: string | undefined): string | undefined {
  return typed && /^0(\.0*)?$/.test(typed) ? "auto" : typed;
}

export function agentLimitOptions(
  flags: Interfaces.InferredFlags<typeof agentLimitFlags>,
): Pick<FleetOptions, "maxCalls" | "maxAgentCost"> {
  return { maxCalls: flags["max-calls"], maxAgentCost: cap(flags["max-agent-cost"]) };
}

export function sharedFleetOptions(flags: Interfaces.InferredFlags<typeof sharedFleetFlags>): FleetOptions {
  return {
    ...asOptions(without(sharedFleetFlags, "option", "fault", "detach"), flags),
    options: flags.option && Object.fromEntries(flags.option.map(pairOf)),
    faults: flags.fault,
    ...agentLimitOptions(flags),
    maxCost: cap(flags["max-cost"]),
    maxTokens: cap(flags["max-tokens"]),
    maxWall: cap(flags["max-wall"]),
  };
}

export function fleetOptions(flags: Interfaces.InferredFlags<typeof fleetFlags>): FleetOptions {
  const { strategy, fleet, drop } = flags;
  return { ...sharedFleetOptions(flags), strategy, fleet, drop: drop === undefined ? undefined : dropOf(drop) };
}

export function dropOf(typed: string): number {
  if (/^\s*(\d+\.?\d*|\.\d+)\s*$/.test(typed)) return Number(typed);
  throw new UsageError(`--drop: must be a fraction below 1, or a count, not "${typed}".`);
}

function pairOf(typed: string): [string, string] {
  const [, key, value = ""] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(typed) ?? [];
  if (!key) throw new UsageError(`-o ${typed} is not KEY=VALUE. \`outlast list strategies\` shows the options.`);
  return [key, value];
}
