// The messages between Outlast and an extension process.

import type { Fields, HarnessAction, Skill, ToolSchema } from "#engine";
import type { Agent, ExtensionHarness, ForeignTurn, GatedCall, Hooks } from "./api.js";

export type HookName = keyof Hooks;
export type Caller = Omit<Agent, "storage" | "signal">;

/** All that an extension registered, without its functions. */
export interface Manifest {
  tools: Array<ToolSchema & { effect: "read" | "external" }>;
  commands: Array<{ name: string; help: string }>;
  skills: Skill[];
  strategies: string[];
  harnesses: Array<Required<Omit<ExtensionHarness, "run">>>;
  hooks: HookName[];
  policy: boolean;
}

export type ExtensionRequest =
  | { method: "load" }
  | { method: "tool" | "preview"; caller: Caller; name: string; args: Fields }
  | { method: "command"; caller: Caller; name: string; argument: string }
  | { method: "harness"; caller: Caller; name: string; turn: Omit<ForeignTurn, "call" | "report"> }
  | { method: "hook"; caller: Caller; name: HookName; args: unknown[] }
  | { method: "policy"; caller: Caller; call: GatedCall };

export type ExtensionOutcome = { value?: unknown; error?: string };

export type ToExtension = { id: number } & (
  | { request: ExtensionRequest }
  | { cancel: true }
  | { done: number; outcome: ExtensionOutcome }
);

/** `fatal` is sent just before an uncaught error ends the process. */
export type FromExtension =
  ({ id: number } & ExtensionOutcome) | { id: number; nth: number; action: HarnessAction } | { fatal: string };
