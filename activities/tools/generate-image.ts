import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ImagesResponse } from "openai/resources/images";
import { z } from "zod";
import type { Endpoint, Usage } from "#engine";
import {
  endpointOf,
  messageOf,
  NO_TOKENS,
  OutlastError,
  plural,
  redactor,
  ToolError,
  tokensIn,
  withTimeout,
} from "#engine";
import { hashOf } from "../../lib/store/blobs.js";
import { modelFacts } from "../../lib/system/prices.js";
import { requestCounted } from "../runtime/model-calls.js";
import { defineTool, type ToolContext } from "./tool.js";

const FOLDER = "generated-images";
const TIMEOUT_MS = 300_000;
/** What a picture is counted as if its request is cut off. */
const ESTIMATED_TOKENS = 4000;

const input = z.object({
  prompt: z.string().trim().min(1).max(32_000),
  size: z
    .string()
    .regex(/^(auto|\d{3,4}x\d{3,4})$/, "Must be auto, or such as 1536x1024")
    .default("1024x1024"),
  n: z.int().min(1).max(4).default(1),
  model: z
    .string()
    .regex(/^(gpt|chatgpt)-image[\w.-]*$/, "Must be a GPT Image model")
    .default("gpt-image-2"),
});

export const generateImage = defineTool({
  name: "generate_image",
  description: `Make pictures from a description with OpenAI, and save them as PNG files in ${FOLDER}/. Each costs money.`,
  effect: "external",
  needsLargeWindow: true,
  offered: ({ spec }) => Boolean(spec.images),
  input,
  preview: async ({ prompt, size, n, model }) =>
    `${plural(n, "image")} of ${size} from ${model}, into ${FOLDER}/\n${prompt}`,
  async run(args, context) {
    const { roots, home, run } = context;
    const endpoint = endpointFor(args.model, context);
    const { price } = await modelFacts(home, endpoint);
    if (!price && run.spec.limits.max_cost_usd)
      throw new ToolError(`This run has a cost limit, and no price is known for ${endpoint.name}.`);
    // Before the money is spent, in case nothing can be saved.
    const folder = roots.writable(FOLDER);
    mkdirSync(folder, { recursive: true });

    const usageOf = (input_tokens: number, output_tokens: number, output_image_tokens = output_tokens): Usage => {
      const tokens = { ...NO_TOKENS, input_tokens, output_tokens };
      return { ...tokens, cost_usd: price?.cost({ ...tokens, output_image_tokens }) ?? null };
    };
    const signal = withTimeout(context.signal, TIMEOUT_MS);
    const estimate = usageOf(tokensIn(args.prompt.length), args.n * ESTIMATED_TOKENS);
    const { data } = await requestCounted(context, { model: endpoint.name, estimate, signal }, async () => {
      const { data = [], usage } = await request(args, endpoint, { ...context, signal });
      const { input_tokens = 0, output_tokens = 0, output_tokens_details: details } = usage ?? {};
      return { data, usage: usageOf(input_tokens, output_tokens, details?.image_tokens) };
    });
    const words =
      args.prompt
        .toLowerCase()
        .match(/[a-z0-9]{1,20}/g)
        ?.slice(0, 5) ?? [];
    const paths = data.flatMap(({ b64_json }) => {
      if (!b64_json) return [];
      const path = roots.writable(join(folder, `${[...words, hashOf(b64_json).slice(0, 8)].join("-")}.png`));
      writeFileSync(path, b64_json, { encoding: "base64", flush: true });
      return roots.shown(path);
    });
    return {
      text: paths.length > 0 ? `Saved ${paths.join(", ")}.` : `The reply from ${endpoint.name} held no image.`,
      error: paths.length === 0,
      details: { summary: plural(paths.length, "image"), paths },
    };
  },
});

function endpointFor(model: string, { settings }: ToolContext): Endpoint {
  try {
    return endpointOf(`openai/${model}`, settings);
  } catch (error) {
    throw error instanceof OutlastError ? new ToolError(error.message) : error;
  }
}

async function request(
  args: z.output<typeof input>,
  endpoint: Endpoint,
  context: ToolContext,
): Promise<ImagesResponse> {
  const [{ openAiClient }, { toProviderError }] = await Promise.all([
    import("../providers/openai.js"),
    import("../providers/failures.js"),
  ]);
  const { settings: variables, signal } = context;
  const client = openAiClient({ endpoint, variables });
  return client.images.generate(args, { signal }).catch((error: unknown) => {
    if (signal.aborted) throw new ToolError(`${endpoint.name} did not answer: ${messageOf(signal.reason)}`);
    throw new ToolError(toProviderError(error, endpoint, redactor(variables)).message);
  });
}
