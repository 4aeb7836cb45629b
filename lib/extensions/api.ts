// What an extension imports, as `outlast/extension`.
import type { z } from "zod";
import type { Access, Effect, Fields, HarnessReport, Ruling, ToolSchema } from "#engine";

export { z } from "zod";

type Awaitable<T> = T | Promise<T>;

/** On whose behalf an extension is called. */
export interface Agent {
  /** The run's id. A slash command has none. */
  run?: string;
  /** Such as `a2`, in a fleet. */
  member?: string;
  model?: string;
  /** The working folder, which is not the process's. */
  cwd: string;
  roots: readonly string[];
  /** A private folder for whatever the extension must remember. */
  storage: string;
  /** The run was stopped, or the call's time is up. */
  signal: AbortSignal;
}

export interface ExtensionTool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input?: Input;
  /** A `read` needs no approval, and is repeated after a crash. The default is `external`, which is neither. */
  effect?: "read" | "external";
  /** What a person approves. By default, the arguments. */
  preview?(args: z.output<Input>, agent: Agent): Awaitable<string>;
  /** The model reads what this returns or throws. Anything but a string is given as JSON. */
  run(args: z.output<Input>, agent: Agent): unknown;
}

/** One whole turn, for an agent loop that is not Outlast's. */
export interface ForeignTurn {
  /** As the user named it, if they did. */
  model?: string;
  system: string;
  /** It holds all the history that there is. */
  prompt: string;
  access: Access;
  /** With `lent` access, the only tools that its model may be given. */
  tools: readonly ToolSchema[];
  /** Calls one of `tools`. It rejects once the turn is over. */
  call(name: string, args: Fields): Promise<{ text: string; error: boolean }>;
  /** Journals text, usage, or a call or result of the loop's own tools. */
  report(report: HarnessReport): Promise<void>;
}

export interface ExtensionHarness {
  name: string;
  summary: string;
  /** It can edit with its own tools (`write`), keep to reading (`read`), or use only Outlast's, as in a fleet (`lent`). */
  access: readonly Access[];
  /** Whether it reports usage after each model call, so that a cap can end it in mid-turn. */
  metered?: boolean;
  /** A string that it returns is the answer. */
  run(turn: ForeignTurn, agent: Agent): unknown;
}

export interface GatedCall {
  tool: string;
  args: Fields;
  effect: Effect;
  /** What `--approve` and `--allow` would decide. */
  usual: Ruling;
}

export interface Hooks {
  /** A string that it returns is given to the model after the prompt. */
  before_turn(agent: Agent, prompt: string): unknown;
  after_turn(agent: Agent, answer: string, status: string): unknown;
  /** Throwing refuses the call. */
  before_tool(agent: Agent, name: string, args: Fields): unknown;
  /** A string that it returns replaces the result. */
  after_tool(agent: Agent, name: string, out: string, call: { args: Fields; error: boolean }): unknown;
  /** A string that it returns replaces the summary. */
  compact(agent: Agent, summary: string): unknown;
  /** A call has begun to wait for a person. */
  approval(agent: Agent, request: { call: string; tool: string; args: Fields; preview: string }): unknown;
}

export interface Registry {
  tool<Input extends z.ZodObject>(tool: ExtensionTool<Input>): void;
  /** Adds `/name` to the chat, which prints what `run` returns. */
  command(name: string, run: (agent: Agent, argument: string) => unknown, options?: { help?: string }): void;
  skill(skill: { name: string; description: string; instructions: string }): void;
  /** A strategy is workflow code, so it is a file of its own. The path is relative to the extension. */
  strategy(path: string): void;
  harness(harness: ExtensionHarness): void;
  on<Event extends keyof Hooks>(event: Event, hook: Hooks[Event]): void;
  /** Decides each call that has an effect. Undefined leaves it as usual. The last policy registered wins. */
  approval(policy: (agent: Agent, call: GatedCall) => Awaitable<Ruling | undefined>): void;
}
