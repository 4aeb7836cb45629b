// Calls a provider against a loopback server, with no run around it.
import { once } from "node:events";
import { createServer } from "node:http";
import { test as base } from "vitest";
import { callModel } from "../../dist/activities/providers/index.js";
import { endpointOf } from "../../dist/lib/engine/models.js";
import { KEY, ModelServer } from "./model-server.js";
import { onTestFinished } from "./overlap.js";

export const GO = { role: "user", text: "Go" };

export const test = base.extend<{ server: ModelServer }>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  server: async ({}, use) => {
    const server = await ModelServer.start();
    await use(server);
    await server.close();
  },
});

/** Gives the reply with the `draft` that a viewer saw, or the error. */
export async function ask(server, model, { messages = [GO], tools = [], env = {}, ...more } = {}) {
  const bedrock = { AWS_BEARER_TOKEN_BEDROCK: KEY, AWS_ENDPOINT_URL_BEDROCK_RUNTIME: server.url };
  const variables = { ...server.env, ...bedrock, ...env };
  let draft = "";
  return callModel({
    endpoint: endpointOf(model, variables),
    variables,
    briefing: { system: "Be brief.", tools },
    messages,
    window: 200_000,
    position: 0,
    signal: new AbortController().signal,
    onText: (text) => (draft += text),
    ...more,
  }).then(
    (reply) => ({ ...reply, draft }),
    (error) => error,
  );
}

/** A reply and the results of its calls, as a transcript would hold them. */
export function exchange({ parts }) {
  const results = parts.filter(({ type }) => type === "call").map(({ id }) => ({ id, text: "ok", error: false }));
  return [
    { role: "assistant", parts },
    { role: "results", results },
  ];
}

/** The address of a server that lasts as long as the test. */
export async function listening(handler, create = createServer) {
  const server = create(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `${create === createServer ? "http" : "https"}://127.0.0.1:${server.address().port}`;
}
