import { LONGEST_TIMER_MS } from "../../lib/engine/limits.js";
import type { Hosted } from "../../lib/engine/own-harness.js";
import { callExtension, type Extension, type ExtensionContext, loadExtensions } from "../../lib/extensions/index.js";
import { callerOf } from "../tools/extensions/hooks.js";
import { hostedHarness, type Stage } from "./hosted.js";
import { HARNESSES, type Harness, harnessNamed } from "./index.js";
import { ownHarness } from "./own.js";

/** With no `run`, a harness can be described but not started. */
type Asker = ExtensionContext & Partial<Stage> & { backends?: readonly Hosted[] };

/** The built-in harnesses, then those that a script has registered, and then those of extensions. */
export async function allHarnesses(asker: Asker): Promise<Harness[]> {
  const { loaded } = await loadExtensions(asker);
  const added = loaded.flatMap((extension) => harnessesOf(extension, asker));
  const first = [
    ...HARNESSES,
    ...(asker.backends ?? asker.run?.spec.backends ?? []).map((one) => hostedHarness(one, asker)),
  ];
  return [...first, ...added.filter(({ name }) => !first.some((known) => known.name === name))];
}

export async function findHarness(asker: Asker, name: string): Promise<Harness> {
  return HARNESSES.find((known) => known.name === name) ?? harnessNamed(name, await allHarnesses(asker));
}

function harnessesOf({ name: extension, path, harnesses }: Extension, asker: Asker): Harness[] {
  const whereabouts = { backend: "extension", install: path, reattaches: false } as const;
  return harnesses.map((described) =>
    ownHarness(described, whereabouts, async ({ turn, onErrand, signal, report }) => {
      if (!asker.run) throw new Error("A harness runs only in a turn.");
      const request = { method: "harness", caller: callerOf(asker.run), name: described.name, turn } as const;
      // Only the run's own limits end a turn.
      const options = { ms: LONGEST_TIMER_MS, signal, onErrand };
      const text = await callExtension<string | undefined>(asker, extension, request, options);
      if (text) await report({ type: "text", text });
    }),
  );
}
