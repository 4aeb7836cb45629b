// List prices of models that are newer than the bundled @pydantic/genai-prices, as its Python release 0.4.2 has them.
import type { ModelPrice, Provider } from "@pydantic/genai-prices";
import { type ModelName, type ProviderName, plainId } from "#engine";

interface Recent {
  /** In dollars for a million tokens. */
  rates: [input: number, output: number, cached: number, written?: number];
  /** Those who resell it at the same price. */
  also?: ProviderName[];
}

interface Maker {
  window: number;
  /** From this many tokens, input costs twice as much, and output half as much again. */
  step?: number;
  models: Record<string, Recent>;
}

const BOTH: ProviderName[] = ["bedrock", "openrouter"];
/** Bedrock's premium on every profile but `global`. */
const REGIONAL = 1.1;

const MAKERS: Partial<Record<ProviderName, Maker>> = {
  anthropic: {
    window: 1_000_000,
    models: {
      "claude-sonnet-5-6": { rates: [2, 10, 0.1, 2.5], also: BOTH },
      "claude-opus-5-6": { rates: [4, 20, 0.2, 5], also: BOTH },
      "claude-fable-5-2": { rates: [8, 40, 0.2, 10], also: ["bedrock"] },
      "claude-mythos-5-2": { rates: [8, 40, 0.2, 10], also: ["bedrock"] },
    },
  },
  openai: {
    window: 1_050_000,
    step: 272_000,
    models: {
      "gpt-6.1-terra": { rates: [1, 5, 0.05, 1.25], also: BOTH },
      "gpt-6.2-sol": { rates: [2, 10, 0.1, 2.5], also: ["bedrock"] },
      "gpt-6.2-astra": { rates: [8, 40, 0.4, 10], also: ["bedrock"] },
      "gpt-6.3-astra": { rates: [8, 40, 0.4, 10], also: BOTH },
    },
  },
  gemini: {
    window: 1_048_576,
    models: {
      "gemini-4-argon": { rates: [4, 20, 0.2] },
      "gemini-4-carbon": { rates: [4, 20, 0.2] },
      "gemini-4-hydrogen": { rates: [1.5, 7.5, 0.075] },
      "gemini-4-neon": { rates: [3, 15, 0.15] },
    },
  },
};

/** A price list that holds this one model, in the library's form. */
export function recentPrices({ provider, id }: ModelName): Provider | undefined {
  const plain = plainId(id).replace(/(-\d{8})?(-v\d+(:\d+)?)?$/, "");
  const [name, maker] = Object.entries(MAKERS).find(([, { models }]) => Object.hasOwn(models, plain)) ?? [];
  const recent = maker?.models[plain];
  if (!recent || (name !== provider && !recent.also?.includes(provider))) return undefined;

  const premium = provider === "bedrock" && !/(^|\/)global\./.test(id) ? REGIONAL : 1;
  const rate = (usd: number, rise: number): ModelPrice[string] => {
    const base = Number((usd * premium).toPrecision(10));
    return maker.step ? { base, tiers: [{ start: maker.step, price: base * rise }] } : base;
  };
  const [input, output, cached, written = input] = recent.rates;
  const prices = {
    input_mtok: rate(input, 2),
    output_mtok: rate(output, 1.5),
    cache_read_mtok: rate(cached, 2),
    cache_write_mtok: rate(written, 2),
  };
  const model = { id, match: { equals: id }, context_window: maker.window, prices };
  return { id: provider, name: provider, api_pattern: "", models: [model] };
}
