import type { Briefing, Endpoint, Message, Reply, Script, Variables } from "#engine";

export interface ModelRequest {
  endpoint: Endpoint;
  /** The settings of the command that started the run. `process.env` is the service's, and stale. */
  variables: Variables;
  briefing: Briefing;
  messages: readonly Message[];
  /** The model's window, in tokens. */
  window: number;
  /** How many replies this model has already given in the conversation. */
  position: number;
  /** The turn of a fleet's mock. */
  script?: Script;
  signal: AbortSignal;
  /** Called with each piece of the reply's text, and with "" for any other progress. A ping is not progress. */
  onText(text: string): void;
}

/** Gives a whole reply or throws. `callModel` makes what it throws a `ProviderError`. */
export type Provider = (request: ModelRequest) => Promise<Reply>;
