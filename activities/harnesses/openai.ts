import { type Fields, MAX_TIMER_MS } from "#engine";
import { peerHarness } from "./library.js";

interface Sdk {
  Agent: new (options: object) => object;
  OpenAIChatCompletionsModel: new (client: object, model: string) => object;
  Runner: new (config: object) => { run(agent: object, input: string, options: object): Promise<unknown> };
  setTracingDisabled(disabled: boolean): void;
  tool(options: object): object;
}

export const openai = peerHarness<Sdk>(
  { name: "openai", summary: "OpenAI Agents SDK", peer: "@openai/agents" },
  async (sdk, relay) => {
    const [{ OpenAI }, { serveCompletion }] = await Promise.all([import("openai"), import("./completions.js")]);
    const { turn, signal } = relay;
    const client = new OpenAI({
      apiKey: "none",
      maxRetries: 0,
      // Outlast's own provider decides when a reply has stalled.
      timeout: MAX_TIMER_MS,
      logLevel: "off",
      fetch: (_, request) => serveCompletion(relay, String(request?.body)),
    });
    // A strict schema would make every optional argument a required one.
    const tools = turn.tools.map((tool) =>
      sdk.tool({ ...tool, strict: false, execute: async (args: Fields) => (await turn.call(tool.name, args)).text }),
    );
    const model = new sdk.OpenAIChatCompletionsModel(client, turn.model);
    const agent = new sdk.Agent({ name: "agent", instructions: turn.system, model, tools });

    // The SDK would upload each run's trace.
    sdk.setTracingDisabled(true);
    const options = { signal, maxTurns: Infinity, toolNotFoundBehavior: "return_error_to_model" };
    await new sdk.Runner({ tracingDisabled: true }).run(agent, turn.prompt, options);
  },
);
