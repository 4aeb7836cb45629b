import { UsageError } from "#engine";
import type { Member } from "../../lib/kinds/fleet/members.js";
import { adk } from "./adk.js";
import { claude } from "./claude.js";
import { codex } from "./codex.js";
import { copilot } from "./copilot.js";
import type { Harness } from "./harness.js";
import { openai } from "./openai.js";
import { opencode } from "./opencode.js";
import { openhands } from "./openhands.js";
import { pi } from "./pi.js";
import { banna, hermes } from "./python.js";

export type { Harness };

export const HARNESSES: readonly Harness[] = [
  claude,
  codex,
  copilot,
  opencode,
  openhands,
  pi,
  openai,
  adk,
  hermes,
  banna,
];

export function harnessNamed(name: string, all: readonly Harness[]): Harness {
  const harness = all.find((known) => known.name === name);
  if (harness) return harness;
  throw new UsageError(`No harness is named "${name}". They are: ${all.map((known) => known.name).join(", ")}.`);
}

/** The harness that a fleet's member runs on. Undefined for one on Outlast's own loop. */
export function harnessOfMember(member: Member | undefined): Harness | undefined {
  return HARNESSES.find(({ name }) => name === member?.harness);
}
