import { parseModel } from "../../lib/engine/models.js";
import { type FleetSetup, PYTHON, PYTHON_OFF } from "../../lib/kinds/fleet/model.js";
import type { Attempt } from "../runtime/attempt.js";
import { requireSandbox } from "../sandbox/execute.js";
import { runSandboxProblem } from "../sandbox/probe.js";

/** Nobody approves a fleet's Python, so it is confined or it is off. Throws if a named sandbox is missing. */
export async function checkPython(attempt: Attempt, { tools, agents }: FleetSetup): Promise<void> {
  const { store, run, environment, notice } = attempt;
  if (!tools.includes(PYTHON)) return;
  const asker = { home: store.home, run, env: environment.shell, settings: environment.settings, notice };
  if (run.spec.sandbox !== "auto") return requireSandbox(asker);

  const why = agents.some(({ model }) => parseModel(model).provider !== "mock") && (await runSandboxProblem(asker));
  const fix = "Use --sandbox docker, or --sandbox process to run it unconfined.";
  if (why) await notice(PYTHON_OFF, `${PYTHON} is off: ${why} ${fix}`);
}
