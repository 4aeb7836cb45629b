import { randomUUID } from "node:crypto";
import { callsOf, type Fields, type Message, type Part, type ToolSchema, textOf } from "#engine";
import { peerHarness } from "./library.js";

interface Content {
  role: string;
  parts: Array<{
    text?: string;
    functionCall?: { id: string; name: string; args: Fields };
    functionResponse?: { id: string; response: Fields };
  }>;
}

interface LlmRequest {
  contents: Content[];
  config: { systemInstruction: string };
}

interface Sdk {
  BaseLlm: new (options: { model: string }) => object;
  BaseTool: new (tool: ToolSchema) => object;
  LlmAgent: new (options: object) => object;
  InMemoryRunner: new (options: object) => { runEphemeral(request: object): AsyncIterable<{ errorMessage?: string }> };
  setLogger(logger: null): void;
}

export const adk = peerHarness<Sdk>(
  { name: "adk", summary: "Google Agent Development Kit", peer: "@google/adk" },
  async (sdk, relay) => {
    const { turn } = relay;
    const model = Object.assign(new sdk.BaseLlm({ model: turn.model }), {
      async *generateContentAsync({ config, contents }: LlmRequest) {
        const briefing = { system: config.systemInstruction, tools: [...turn.tools] };
        const { parts } = await relay.ask(briefing, contents.flatMap(messagesOf));
        yield { content: contentOf(parts) };
      },
    });
    // Its FunctionTool would reduce a JSON Schema to the part that Gemini takes.
    const tools = turn.tools.map((tool) =>
      Object.assign(new sdk.BaseTool(tool), {
        _getDeclaration: () => ({ name: tool.name, parametersJsonSchema: tool.parameters }),
        async runAsync({ args }: { args: Fields }) {
          const { text, error } = await turn.call(tool.name, args);
          return error ? { error: text } : { output: text };
        },
      }),
    );
    // ADK reads braces in a string instruction as template variables.
    const agent = new sdk.LlmAgent({ name: "agent", instruction: () => turn.system, model, tools });

    sdk.setLogger(null);
    const request = { userId: "user", newMessage: { role: "user", parts: [{ text: turn.prompt }] } };
    for await (const { errorMessage } of new sdk.InMemoryRunner({ agent }).runEphemeral(request)) {
      if (errorMessage) throw new Error(errorMessage);
    }
  },
);

function contentOf(parts: readonly Part[]): Content {
  const text = textOf(parts);
  const calls = callsOf(parts).map(({ name, args }) => ({ functionCall: { id: randomUUID(), name, args } }));
  return { role: "model", parts: [...(text || calls.length === 0 ? [{ text }] : []), ...calls] };
}

function messagesOf({ role, parts }: Content): Message[] {
  const text = parts.map((part) => part.text ?? "").join("");
  if (role === "model") {
    const calls = parts.flatMap(({ functionCall: call }): Part[] => (call ? [{ type: "call", ...call }] : []));
    return [{ role: "assistant", parts: [{ type: "text", text }, ...calls] }];
  }
  const results = parts.flatMap(({ functionResponse: result }) => {
    const { output, error } = result?.response ?? {};
    return result ? [{ id: result.id, text: String(error ?? output), error: error !== undefined }] : [];
  });
  return [results.length > 0 ? { role: "results", results } : { role: "user", text }];
}
