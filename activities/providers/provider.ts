import type { Briefing, Endpoint, Message, ModelSettings, Reply, Script, Tokens, Variables } from "#engine";
import type { Home } from "../../lib/system/home.js";

export interface ModelRequest {
  endpoint: Endpoint;
  home: Home;
  /** The settings of the command that started the run. `process.env` is the service's, and stale. */
  variables: Variables;
  briefing: Briefing;
  messages: readonly Message[];
  /** The model's window, in tokens. */
  window: number;
  /** The run's. Outlast's own questions, such as for a summary, have none. */
  settings?: ModelSettings;
  /** The tokens that the window leaves for the reply. */
  room?: number;
  /** How many replies this model has already given in the conversation. */
  position: number;
  /** The turn of a fleet's mock. */
  script?: Script;
  /** Requests of one conversation share a prefix, and are sent to the machine that has cached it. */
  conversation?: string;
  signal: AbortSignal;
  /** Called with each piece of the reply's text. */
  onText(text: string): void;
  /** What it would be billed if it were cut off now. Called once the request is sent, and then as the reply arrives. */
  onEstimate?(tokens: Tokens): void;
}

export interface WireRequest extends Omit<ModelRequest, "onText" | "onEstimate"> {
  /** The request is being written to an open connection. */
  onSent(): void;
  /** The model has written so many more characters of any kind, of which `text` is for the user. */
  onProgress(characters: number, text?: string): void;
  /** Anything has arrived, if only a ping. */
  onBytes(): void;
  /** The provider has counted the prompt before its reply is whole. */
  onCounted(tokens: Tokens): void;
}

/** Gives a whole reply or throws. `callModel` makes what it throws a `ProviderError`. */
export type Provider = (request: WireRequest) => Promise<Reply>;
