// What an MCP server offers, independent of the SDK and of the protocol's revision.
import type { z } from "zod";
import { argumentsFor, type Fields } from "#engine";
import type { Tool } from "../../tool.js";

/** Clients give up on a request after 60 s. */
export const MAX_WAIT_MS = 48_000;

export interface CallContext {
  /** The client cancelled the call, or left. */
  signal: AbortSignal;
  /** Tells a client that asked for progress how the call is going. */
  report(message: string): void;
}

/** `data` must fit the tool's `output`. Without `text`, the model reads `data` as JSON. */
export type ServedResult =
  { text: string; data?: object; error?: boolean } | { text?: never; data: object; error?: never };

export interface ServedTool extends Pick<Tool, "name" | "description" | "effect" | "input" | "parameters"> {
  /** By default, the text under the key `text`. */
  output?: z.ZodObject;
  /** `args` are as the client sent them. */
  call(args: Fields, context: CallContext): Promise<ServedResult>;
}

/** One kind of resource. Each one's address is `prefix` and its id. */
export interface ResourceType {
  prefix: string;
  name: string;
  description: string;
  mimeType: string;
  list(): Promise<Array<{ id: string; title: string }>>;
  read(id: string): Promise<string>;
}

export interface ServerDefinition {
  tools: readonly ServedTool[];
  resources?: readonly ResourceType[];
  /** For the client's model. */
  instructions?: string;
}

/** A tool whose arguments are checked here, and not by a run. */
export function servedTool<Input extends z.ZodObject>({
  run,
  ...tool
}: Omit<ServedTool, "call" | "input"> & {
  input: Input;
  run(args: z.output<Input>, context: CallContext): Promise<ServedResult>;
}): ServedTool {
  return { ...tool, call: (args, context) => run(argumentsFor(tool, args), context) };
}
