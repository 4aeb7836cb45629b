import type { ClientReply, NextParams, Run, ServedHarness, ServedStep, StartParams } from "#engine";
import type { Store } from "../../lib/store/store.js";
import { customHarness } from "./custom.js";
import { type Harness, LoopInterrupted } from "./harness.js";

export interface ServingContext {
  store: Store;
  run: Run;
  notice(topic: string, text: string): Promise<void>;
}

/** A loop that lives in the script which registered it. With no `context`, it can be described but not started. */
export function servedHarness({ host, ...described }: ServedHarness, context: Partial<ServingContext>): Harness {
  const origin = { backend: "client", install: "registerBackend", reattaches: true } as const;
  return customHarness(described, origin, async ({ turn, onAction, command, signal, stop, report }) => {
    if (signal.aborted) return;
    const { askClient } = await import("../runtime/ask-client.js");
    const caller = { ...(context as ServingContext), signal, stop };
    const launch = command.key;
    // Any process that has registered it may start the loop, and only that one can go on with it.
    const start = { method: "start", params: { launch, turn } satisfies StartParams, key: launch, wait: true };
    const holder = unwrapReply(await askClient<string>(caller, start, { name: host, methods: ["start"] }));

    for (let params: NextParams = { launch, nth: 0 }; !signal.aborted; ) {
      const next = { method: "next", params };
      const step = unwrapReply(await askClient<ServedStep | null>(caller, next, { name: holder, methods: ["next"] }));
      if ("failure" in step) throw new Error(step.failure);
      if ("answer" in step) return report({ type: "text", text: step.answer });
      params = { launch, nth: params.nth + 1, result: await onAction(step.errand) };
    }
  });
}

function unwrapReply<Value>(reply: ClientReply<Value | null>): Value {
  if (reply.how === "failed") throw new Error(reply.cause);
  if (reply.how !== "answered" || !reply.value) throw new LoopInterrupted();
  return reply.value;
}
