import type { ClientReply, NextParams, Run, ServedHarness, ServedStep, StartParams } from "#engine";
import { MAX_TIMER_MS } from "#engine";
import { callExtension, type Extension, type ExtensionContext, loadExtensions } from "../../lib/extensions/index.js";
import type { Store } from "../../lib/store/store.js";
import { callerOf } from "../tools/extensions/hooks.js";
import { customHarness } from "./custom.js";
import { type Harness, LoopInterrupted } from "./harness.js";
import { HARNESSES, harnessNamed } from "./index.js";

/** With no `run`, a harness can be described but not started. */
type HarnessLookup = ExtensionContext & Partial<ServingContext> & { backends?: readonly ServedHarness[] };

/** The built-in harnesses, then those that a script has registered, and then those of extensions. */
export async function allHarnesses(lookup: HarnessLookup): Promise<Harness[]> {
  const { loaded } = await loadExtensions(lookup);
  const added = loaded.flatMap((extension) => harnessesOf(extension, lookup));
  const first = [
    ...HARNESSES,
    ...(lookup.backends ?? lookup.run?.spec.backends ?? []).map((one) => servedHarness(one, lookup)),
  ];
  return [...first, ...added.filter(({ name }) => !first.some((known) => known.name === name))];
}

export async function findHarness(lookup: HarnessLookup, name: string): Promise<Harness> {
  return HARNESSES.find((known) => known.name === name) ?? harnessNamed(name, await allHarnesses(lookup));
}

function harnessesOf({ name: extension, path, harnesses }: Extension, lookup: HarnessLookup): Harness[] {
  const origin = { backend: "extension", install: path, reattaches: false } as const;
  return harnesses.map((described) =>
    customHarness(described, origin, async ({ turn, onAction, signal, report }) => {
      if (!lookup.run) throw new Error("A harness runs only in a turn.");
      const request = { method: "harness", caller: callerOf(lookup.run), name: described.name, turn } as const;
      // Only the run's own limits end a turn.
      const options = { ms: MAX_TIMER_MS, signal, onAction };
      const text = await callExtension<string | undefined>(lookup, extension, request, options);
      if (text) await report({ type: "text", text });
    }),
  );
}

export interface ServingContext {
  store: Store;
  run: Run;
  notice(topic: string, text: string): Promise<void>;
}

/** A loop that lives in the script which registered it. With no `context`, it can be described but not started. */
function servedHarness({ host, ...described }: ServedHarness, context: Partial<ServingContext>): Harness {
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
      params = { launch, nth: params.nth + 1, result: await onAction(step.action) };
    }
  });
}

function unwrapReply<Value>(reply: ClientReply<Value | null>): Value {
  if (reply.how === "failed") throw new Error(reply.cause);
  if (reply.how !== "answered" || !reply.value) throw new LoopInterrupted();
  return reply.value;
}
