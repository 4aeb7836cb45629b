import { MAX_TIMER_MS, type ServedHarness } from "#engine";
import { callExtension, type Extension, type ExtensionContext, loadExtensions } from "../../lib/extensions/index.js";
import { callerOf } from "../tools/extensions/hooks.js";
import { customHarness } from "./custom.js";
import type { Harness } from "./harness.js";
import { HARNESSES, harnessNamed } from "./index.js";
import { type ServingContext, servedHarness } from "./served.js";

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
