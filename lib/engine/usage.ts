/** Cached tokens are a part of the input, and reasoning tokens a part of the output, whatever the provider reports. */
export interface Tokens {
  input_tokens: number;
  output_tokens: number;
  cached_tokens: number;
  cache_write_tokens: number;
  reasoning_tokens: number;
}

export interface Usage extends Tokens {
  /** Null when a price is unknown, which is never the same as free. */
  cost_usd: number | null;
}

/** In dollars for a million tokens. Cached tokens cost as other input does unless they have a rate. */
export interface Rates {
  input_per_mtok: number;
  output_per_mtok: number;
  cached_per_mtok?: number;
  cache_write_per_mtok?: number;
}

export const NO_TOKENS: Tokens = {
  input_tokens: 0,
  output_tokens: 0,
  cached_tokens: 0,
  cache_write_tokens: 0,
  reasoning_tokens: 0,
};

export const NO_USAGE: Usage = { ...NO_TOKENS, cost_usd: 0 };

/** Some servers report more cached tokens than input tokens, which cannot be priced. */
export function clampTokens(tokens: Tokens): Tokens {
  const cached_tokens = Math.min(tokens.cached_tokens, tokens.input_tokens);
  const cache_write_tokens = Math.min(tokens.cache_write_tokens, tokens.input_tokens - cached_tokens);
  return { ...tokens, cached_tokens, cache_write_tokens };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input_tokens: a.input_tokens + b.input_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
    cached_tokens: a.cached_tokens + b.cached_tokens,
    cache_write_tokens: a.cache_write_tokens + b.cache_write_tokens,
    reasoning_tokens: a.reasoning_tokens + b.reasoning_tokens,
    // Rounded, so that binary fractions cannot leave a sum just under its cap.
    cost_usd: a.cost_usd === null || b.cost_usd === null ? null : Number((a.cost_usd + b.cost_usd).toFixed(10)),
  };
}

/** Null if any of their costs is unknown. */
export function totalCost(runs: Iterable<{ usage: Usage }>): number | null {
  return [...runs].map(({ usage }) => usage).reduce(addUsage, NO_USAGE).cost_usd;
}

export function formatCost(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
}

const CHARACTERS_PER_TOKEN = 4;

export function tokensIn(characters: number): number {
  return Math.ceil(characters / CHARACTERS_PER_TOKEN);
}

export function charactersIn(tokens: number): number {
  return Math.floor(tokens * CHARACTERS_PER_TOKEN);
}
