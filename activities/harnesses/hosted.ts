import type { Reply } from "../../lib/engine/hosting.js";
import type { Hosted, HostedStep, NextStep, StartLoop } from "../../lib/engine/own-harness.js";
import type { Run } from "../../lib/engine/run.js";
import type { Store } from "../../lib/store/store.js";
import { CutOff, type Harness } from "./harness.js";
import { ownHarness } from "./own.js";

export interface Stage {
  store: Store;
  run: Run;
  notice(topic: string, text: string): Promise<void>;
}

/** A loop that lives in the script which registered it. With no `stage`, it can be described but not started. */
export function hostedHarness({ host, ...described }: Hosted, stage: Partial<Stage>): Harness {
  const whereabouts = { backend: "client", install: "registerBackend", reattaches: true } as const;
  return ownHarness(described, whereabouts, async ({ turn, onErrand, command, signal, stop, report }) => {
    if (signal.aborted) return;
    const { askHost } = await import("../runtime/ask-host.js");
    const asker = { ...(stage as Stage), signal, stop };
    const launch = command.key;
    // Any process that has registered it may start the loop, and only that one can go on with it.
    const start = { method: "start", params: { launch, turn } satisfies StartLoop, key: launch, wait: true };
    const holder = valueIn(await askHost<string>(asker, start, { name: host, methods: ["start"] }));

    for (let params: NextStep = { launch, nth: 0 }; !signal.aborted; ) {
      const question = { method: "next", params };
      const step = valueIn(await askHost<HostedStep | null>(asker, question, { name: holder, methods: ["next"] }));
      if ("failure" in step) throw new Error(step.failure);
      if ("answer" in step) return report({ type: "text", text: step.answer });
      params = { launch, nth: params.nth + 1, result: await onErrand(step.errand) };
    }
  });
}

function valueIn<Value>(reply: Reply<Value | null>): Value {
  if (reply.how === "failed") throw new Error(reply.cause);
  if (reply.how !== "answered" || !reply.value) throw new CutOff();
  return reply.value;
}
