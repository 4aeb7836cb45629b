import { parseDuration } from "../../engine/duration.js";
import { UsageError } from "../../engine/errors.js";
import type { Agent } from "./members.js";

/** What stands for an outside agent's model, which Outlast neither calls nor pays for. */
export const OUTSIDE_MODEL = "external/mcp";

const USUAL_SILENCE = "5m";

/** How long an `external@mcp` or `external@mcp:TIME` member may make no call, in ms. Undefined for any other member. */
export function silenceOf({ label, harness, backend }: Agent): number | undefined {
  if (harness !== "external" || backend !== "mcp") return undefined;
  const silence = parseDuration(/:(.*)/s.exec(label)?.[1] ?? USUAL_SILENCE);
  if (!silence) throw new UsageError(`In the fleet, "${label}" needs a time after the colon, such as 90s.`);
  return silence;
}
