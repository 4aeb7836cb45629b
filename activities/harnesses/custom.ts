// Shared by user-defined harnesses, whether they come from an extension or a script.
import { type HarnessAction, harnessModel, parseHarnessModel, type StartParams } from "#engine";
import type { Harness, HarnessTurn } from "./harness.js";

interface HarnessOrigin extends Pick<Harness, "install" | "reattaches"> {
  backend: "extension" | "client";
}

interface CustomTurn extends Pick<HarnessTurn, "command" | "signal" | "stop" | "report"> {
  /** What is passed to the user's code. */
  turn: StartParams["turn"];
  onAction(action: HarnessAction): Promise<unknown>;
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
        onAction: (action) => ("report" in action ? report(action.report) : call(action.name, action.args)),
      }),
  };
}
