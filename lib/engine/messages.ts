import { sumBy } from "./groups.js";
import type { Tokens } from "./usage.js";

export type Fields = Record<string, unknown>;

interface TextPart {
  type: "text";
  text: string;
  /** Fields that the provider wants back unchanged. */
  extra?: Fields;
}

export interface CallPart {
  type: "call";
  /** The provider's id, possibly empty or reused. In a `Transcript` it is valid on every wire, and unique. */
  id: string;
  name: string;
  args: Fields;
  /** Why the call cannot run, such as arguments that were cut off. `args` is then empty. */
  problem?: string;
  /** The call as the model wrote it, if that was through `call_tool`. It is what goes back to the model. */
  written?: { name: string; args: Fields };
  extra?: Fields;
}

/** A thinking block or reasoning item, verbatim. Only the model that wrote it gets it back. */
interface ReasoningPart {
  type: "reasoning";
  raw: Fields;
}

export type Part = TextPart | CallPart | ReasoningPart;

export type StopReason =
  /** The model finished, with or without calls. */
  | "end"
  | "length"
  | "refusal"
  /** The provider wants this reply sent back so that it can go on. */
  | "pause";

/** A whole reply. A stream that ends early is an error, never a `Reply`. */
export interface Reply {
  parts: Part[];
  stop: StopReason;
  /** The category of a refusal and its explanation, where the provider gives them. */
  refusal?: string;
  /** The provider refused the earlier thinking, so this was asked for without it, and is signed over none of it. */
  unsigned?: true;
  tokens: Tokens;
  /** What the provider says that it charged, where it says so. */
  cost_usd?: number;
}

/** An image or a PDF in base64, or with the type `text/plain` a file's text. */
export interface AttachedFile {
  name: string;
  media_type: string;
  data: string;
}

export interface UserMessage {
  role: "user";
  text: string;
  files?: readonly AttachedFile[];
  /** It stands for the messages that a compaction dropped. */
  summary?: boolean;
  /** The user's own words, where `text` goes on with facts about the workspace. */
  typed?: string;
  /** It is not the user's, but holds the instructions in these files, by their real paths. */
  instructed?: readonly string[];
}

interface AssistantMessage {
  role: "assistant";
  parts: readonly Part[];
}

export interface ResultPart {
  id: string;
  text: string;
  error: boolean;
  /** Where the model can read it again. A result that has none is never cleared. */
  handle?: string;
}

/** One result for each call of the assistant message just before, in the order of the calls. */
interface ResultsMessage {
  role: "results";
  results: readonly ResultPart[];
}

/** Messages never change once made, so a provider may cache their wire form by identity. */
export type Message = Readonly<UserMessage | AssistantMessage | ResultsMessage>;

export interface ToolSchema {
  name: string;
  description: string;
  parameters: Fields;
}

/** What precedes the messages. It is fixed for a run, since caches and thinking signatures are bound to it. */
export interface Briefing {
  system: string;
  tools: ToolSchema[];
  /** The tools that `system` lists, which are called through `call_tool`. */
  on_demand?: Array<Pick<ToolSchema, "name" | "description">>;
  /** The folders that `system` tells of. The conversation's next turn repeats them, whatever has been opened since. */
  roots?: string[];
  /** The real paths of the instruction files in `system`. */
  instructed?: string[];
}

export function textOf(parts: readonly Part[]): string {
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** Providers scale an image down to about 1,500 tokens. */
const IMAGE_CHARACTERS = 6000;

/** Roughly what a message costs, in characters. Reasoning is left to the provider's own count. */
export function sizeOf(message: Message): number {
  if (message.role === "results") return sumBy(message.results, ({ id, text }) => id.length + text.length);
  if (message.role === "user") {
    const size = (file: AttachedFile): number =>
      file.media_type === "text/plain" ? file.data.length : IMAGE_CHARACTERS;
    return message.text.length + sumBy(message.files ?? [], size);
  }
  const size = ({ id, name, args }: CallPart): number => id.length + name.length + JSON.stringify(args).length;
  return textOf(message.parts).length + sumBy(callsOf(message.parts), size);
}

export function callsOf(parts: readonly Part[]): CallPart[] {
  return parts.filter((part) => part.type === "call");
}

/** Outlast's own name for a call: its step and its place in the reply, both from 1. */
export function callId(step: number, index: number): string {
  return `${step}.${index + 1}`;
}
