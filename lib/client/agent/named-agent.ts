// The `agent` and `thinking` options, which each loop must honour or refuse.
import { harnessWithOwnTools, type TurnSpec, UsageError } from "#engine";
import { HARNESSES } from "../../../activities/harnesses/index.js";
import { whyRefused } from "../model-settings.js";

const PLANNING =
  "You are planning, and cannot edit files or run commands. Read what you need. Where the user asks for a change, answer with a numbered plan for it.";

export function effortOf(thinking: boolean): "high" | "low" {
  return thinking ? "high" : "low";
}

export function checkThinking(model: string, thinking: boolean): void {
  const why = whyRefused(model, "effort", { effort: effortOf(thinking) });
  if (why) throw new UsageError(`The option thinking: ${model} ${why}. Leave that out, or choose another model.`);
}

/** Every loop has `build`, its usual self, and `plan`. Any other is one that the user has defined in a harness. */
export function asAgent(spec: TurnSpec, name = "build"): TurnSpec {
  if (name === "build") return spec;
  if (name === "plan") return { ...spec, instructions: [spec.instructions, PLANNING].filter(Boolean).join("\n\n") };
  const able = HARNESSES.filter(({ hasAgents }) => hasAgents).map((harness) => harness.name);
  const harness = harnessWithOwnTools(spec);
  if (harness && able.includes(harness)) return { ...spec, harness_agent: name };
  throw new UsageError(
    `The option agent: ${harness ?? spec.model} has only build and plan, and not "${name}". An agent of your own needs one of these as harness: ${able.join(", ")}.`,
  );
}

export function requireEditing(method: string, { agent }: { agent?: string }): void {
  if (agent === "plan") throw new UsageError(`${method} must change files, which the agent "plan" cannot do.`);
}
