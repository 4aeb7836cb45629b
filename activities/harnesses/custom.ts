// Shared by user-defined harnesses, whether they come from an extension or a script.
import { harnessModel, parseHarnessModel } from "../../lib/engine/harness.js";
import type { Errand, StartLoop } from "../../lib/engine/own-harness.js";
import type { Harness, HarnessTurn } from "./harness.js";

interface HarnessOrigin extends Pick<Harness, "install" | "reattaches"> {
  backend: "extension" | "client";
}

interface CustomTurn extends Pick<HarnessTurn, "command" | "signal" | "stop" | "report"> {
  /** What is passed to the user's code. */
  turn: StartLoop["turn"];
  onErrand(errand: Errand): Promise<unknown>;
}

export function customHarness(
  described: Pick<Harness, "name" | "summary" | "access" | "metered">,
  { backend, ...origin }: HarnessOrigin,
  run: (own: CustomTurn) => Promise<void>,
): Harness {
  return {
    ...described,
    ...origin,
    backends: { [backend]: (id) => harnessModel(described.name, id) },
    isInstalled: () => true,
    run: ({ model, system, prompt, access, tools, command, signal, stop, call, report }) =>
      run({
        command,
        signal,
        stop,
        report,
        turn: { model: parseHarnessModel(model)?.id, system, prompt, access, tools },
        onErrand: (errand) => ("report" in errand ? report(errand.report) : call(errand.name, errand.args)),
      }),
  };
}
