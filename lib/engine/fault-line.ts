import type { Payloads } from "./events.js";

export function faultLine({ kind, step, call }: Pick<Payloads["fault_fired"], "kind" | "step" | "call">): string {
  return `${kind} was injected${call ? ` at call ${call}` : step ? ` at step ${step}` : ""}`;
}
