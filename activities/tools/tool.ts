import { z } from "zod";
import type { Cut, Effect, Fields, Run, RunEvent, Variables } from "#engine";
import type { Store } from "../../lib/store/store.js";
import type { Home } from "../../lib/system/home.js";
import type { Child } from "../runtime/children.js";
import type { Roots } from "./files/roots.js";

export interface ToolContext {
  run: Run;
  /** Outlast's id for this call, unique within the run. */
  call: string;
  home: Home;
  store: Store;
  /** The keys and addresses of the command that started the run. They are never for a program or a model to see. */
  settings: Variables;
  roots: Roots;
  /** The environment for programs that the tool starts. */
  env: Variables;
  /** The most characters of a result that the model will be given. */
  budget: number;
  /** The same for a view of a file, where that is more. */
  viewBudget?: number;
  /** This attempt is over. Unless `stop` has fired too, another attempt will follow, so leave the effect running. */
  signal: AbortSignal;
  /** The user stopped the run or its time ran out: end the effect and report how far it got. `signal` fires next. */
  stop: AbortSignal;
  /** Set when the call belongs to no stored run: the state that its MCP server keeps between calls. */
  scratch?: Map<string, unknown>;
  /** The version of each file that the model last read or wrote, by its real path. */
  seen?: ReadonlyMap<string, string>;
  /** What an earlier attempt at this call claimed, if one did. */
  earlier: Fields | undefined;
  /** Journals the intent to cause an effect. The first claim for a call wins, and every attempt gets that one back. */
  claim<Intent extends Fields>(intent: Intent): Promise<Intent>;
  /** Starts this call's child runs, once, and returns their current state. */
  spawn(children: readonly Child[]): Promise<Run[]>;
  /** Tells the user something, once in a run for each topic. */
  notice(topic: string, text: string): Promise<void>;
}

/** The call stays open, and is made again when the run is next woken. */
export const WAITING = "waiting";

export interface ToolResult {
  /** What the model reads. */
  text: string;
  error?: boolean;
  /** Overrides the context's budget, for a text that is useless when cut. */
  budget?: number;
  /** The text is a list, which loses its end and not its middle. */
  listing?: Cut["listing"];
  /** What screens show. Keys are snake_case, and `summary` is a few words for the tool's line. */
  details?: Fields;
  /** Journaled with the result, or not at all. */
  events?: RunEvent[];
}

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  effect: Effect;
  input: Input;
  /** The JSON Schema that the model is given, for a tool whose own is not written in zod. */
  parameters?: Fields;
  /** Whether this run's model is given the tool. By default it is. */
  offered?(run: Run): boolean;
  /** Enabled by a flag of its own, so `outlast mcp` serves it whenever it is offered, whichever tool groups are chosen. */
  enabledByFlag?: boolean;
  /** Not offered to a model with a small context window. */
  needsLargeWindow?: boolean;
  /** The shell text that `--allow` patterns are matched against. */
  command?(args: z.output<Input>): string;
  /** Where `command` runs, if the call says. */
  cwd?(args: z.output<Input>): string | undefined;
  /** The web addresses that the call would reach. One that the model made up needs a person, whatever the effect. */
  addresses?(args: z.output<Input>, context: ToolContext): string[];
  /** For a tool whose effect depends on its arguments: decides how one call is made. `effect` is then the strongest possible. */
  prepare?(args: z.output<Input>, context: ToolContext): Promise<Prepared>;
  /** What a person approves. A `ToolError` here reaches the model without anyone being asked. */
  preview?(args: z.output<Input>, context: ToolContext): Promise<string>;
  run(args: z.output<Input>, context: ToolContext): Promise<ToolResult | typeof WAITING>;
}

export type Prepared = Pick<Tool, "effect" | "addresses" | "preview" | "run">;

/** Text that can be an argument of a search program. */
export const searchText = z
  .string()
  .max(10_000)
  .refine((text) => text.trim() !== "" && !text.includes("\0"), "Must not be blank, or hold a NUL character");

export function defineTool<Input extends z.ZodObject>(tool: Tool<Input>): Tool<Input> {
  return tool;
}

/** Gives `shared` to each of the tools. A tool's own value wins. */
export function toolGroup(shared: Partial<Tool>, tools: readonly Tool[]): readonly Tool[] {
  return tools.map((tool) => ({ ...shared, ...tool }));
}
