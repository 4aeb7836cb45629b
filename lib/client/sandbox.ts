import { OutlastError } from "../engine/errors.js";
import { harnessOf } from "../engine/harness.js";
import { runsUnreadCommands, sandboxRefusal } from "../engine/sandbox.js";
import type { TurnSpec } from "../engine/spec.js";
import type { PatternSetup } from "../kinds/pattern/model.js";
import { missingSupport } from "../system/sandbox-support.js";
import type { Session } from "./session.js";

const ONLY_READ: ReadonlyArray<PatternSetup["pattern"]> = ["review", "debate", "challenge", "second_opinion"];

/** Refuses now, while someone is there to read why, a run whose unattended commands could not be confined. */
export async function checkSandbox(session: Session, spec: TurnSpec, setup?: PatternSetup): Promise<void> {
  if (spec.sandbox !== "auto" || spec.roots.length === 0 || (setup && ONLY_READ.includes(setup.pattern))) return;
  const isUnattended = setup?.given.gate !== undefined || (runsUnreadCommands(spec) && !harnessOf(spec));
  const obstacle = isUnattended && (await missingSupport(session.environment().shell, spec.roots));
  if (obstacle) throw new OutlastError(sandboxRefusal(obstacle));
}
