import { parseOptions, UsageError } from "#engine";
import { termsSchema } from "../../pattern/client/terms.js";
import type { ScanSetup } from "../../scan/model.js";
import type { ScanChoices } from "../../scan/options.js";

export const NEEDS_GATE = 'A fix is proved by the command that runs the tests. Give it, as in --gate "npm test".';

/** What a scan's options ask of its fixes. */
export function fixTermsOf({ fix, verify, gate, gateTimeout, setup }: ScanChoices): ScanSetup["fix"] {
  const [stray] =
    Object.entries({ gate, "gate-timeout": gateTimeout, setup }).find(([, value]) => value !== undefined) ?? [];
  if (!fix && stray) throw new UsageError(`--${stray} is for --fix. A scan alone runs no commands.`);
  if (!fix) return undefined;
  if (verify === false) throw new UsageError("--fix takes only confirmed findings, so it takes no --no-verify.");
  const terms = parseOptions(termsSchema.pick({ gate: true, gateTimeout: true }), { gate, gateTimeout });
  if (terms.gate === undefined) throw new UsageError(NEEDS_GATE);
  return { gate: terms.gate, gate_timeout_ms: terms.gateTimeout, setup };
}
