import { join } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { type ModelName, PROVIDERS, parseHarnessModel, parseModel, type Rates, type Tokens, traitsOf } from "#engine";
import { type Home, privateFolder, readJson, writePrivate } from "./home.js";
import { recentPrices } from "./recent-prices.js";
import { readUserFile } from "./user-file.js";

const rate = z.number("must be a number of dollars, such as 2.5").min(0);
const ratesSchema = z.strictObject({
  input_per_mtok: rate,
  output_per_mtok: rate,
  cached_per_mtok: rate.optional(),
  cache_write_per_mtok: rate.optional(),
});

/** `output_image_tokens` are among the `output_tokens`. Some models charge more for them than for text. */
type Billed = Tokens & { output_image_tokens?: number };

export interface Price {
  source: "pinned" | "openrouter" | "bundled" | "free";
  rates: Rates;
  /** Null for a reply that came with no count of its tokens, unless the model is free. */
  cost(tokens: Billed): number | null;
}

interface ModelFacts {
  price: Price | undefined;
  /** What a run fills before it compacts: the model's window, or less if a longer prompt has a higher price. */
  window: number | undefined;
  fullWindow: number | undefined;
}

interface Bundled {
  price: Price;
  window: number | undefined;
  /** The size of a prompt at which the rates first rise. */
  step: number;
}

/** Keyed by OpenRouter's model id. */
export type Listing = Record<string, { rates: Rates; window: number | undefined }>;

/** A pin wins over OpenRouter's list, which wins over the bundled prices. `carried` are a run's own pins. */
export async function modelFacts(home: Home, model: ModelName, carried?: Record<string, Rates>): Promise<ModelFacts> {
  const pinned = carried?.[model.name] ?? pinnedRates(home).get(model.name);
  const behind = pinned ? undefined : underlyingModel(model);
  if (behind) return modelFacts(home, behind);
  const listed = listedAs(home, model);
  const bundled = await bundledFacts(model);
  const isFree = PROVIDERS[model.provider].prices === "free";
  const free = isFree ? flatPrice("free", { input_per_mtok: 0, output_per_mtok: 0 }) : undefined;
  const fullWindow = bundled?.window ?? listed?.window ?? traitsOf(model).window;
  return {
    price: pinned
      ? flatPrice("pinned", pinned)
      : listed
        ? flatPrice("openrouter", listed.rates)
        : (bundled?.price ?? free),
    window: fullWindow && Math.min(fullWindow, bundled?.step ?? Infinity),
    fullWindow,
  };
}

/** A harness's model has the list price of the one that Outlast knows by the same name. */
function underlyingModel({ name }: ModelName): ModelName | undefined {
  const id = parseHarnessModel(name)?.id;
  try {
    return id === undefined ? undefined : parseModel(id);
  } catch {
    return undefined;
  }
}

/** Keyed by the model's full name, even if the table is named by an alias. */
export function pinnedRates(home: Home): Map<string, Rates> {
  const tables = readUserFile(join(home.config, "prices.toml"), tablesIn, z.record(z.string(), ratesSchema));
  return new Map(Object.entries(tables ?? {}));
}

function tablesIn(text: string): unknown {
  const tables = new Map<string, unknown>();
  for (const [typed, rates] of Object.entries(parse(text))) {
    if (Object.values(rates).some((value) => typeof value === "object"))
      throw new Error(`Put a name that has a dot in quotes, as in ["openai/gpt-5.6-sol"]. This one starts ${typed}.`);
    const { name } = parseModel(typed);
    if (tables.has(name)) throw new Error(`${name} is pinned twice. Remove one of its tables.`);
    tables.set(name, rates);
  }
  return Object.fromEntries(tables);
}

export function saveListing(home: Home, listing: Listing): void {
  writePrivate(join(privateFolder(home.cache), "openrouter.json"), JSON.stringify(listing));
}

function vendorOf(provider: ModelName["provider"]): string | undefined {
  const { prices } = PROVIDERS[provider];
  return typeof prices === "object" ? prices.vendor : undefined;
}

function listedAs(home: Home, { provider, id }: ModelName): Listing[string] | undefined {
  const vendor = vendorOf(provider);
  const listing = vendor ? readJson<Listing>(join(home.cache, "openrouter.json")) : undefined;
  // OpenRouter writes claude-haiku-4-5 as claude-haiku-4.5.
  const ids = provider === "openrouter" ? [id] : [id, id.replace(/(?<=-\d)-(?=\d$)/, ".")].map((n) => `${vendor}/${n}`);
  return ids.map((name) => listing?.[name]).find((entry) => entry?.rates);
}

function flatPrice(source: Price["source"], rates: Rates): Price {
  const { input_per_mtok: input, output_per_mtok: output } = rates;
  const { cached_per_mtok: cached = input, cache_write_per_mtok: written = input } = rates;
  const cost = (tokens: Tokens): number =>
    (tokens.input_tokens * input +
      tokens.cached_tokens * (cached - input) +
      tokens.cache_write_tokens * (written - input) +
      tokens.output_tokens * output) /
    1e6;
  return makePrice(source, rates, cost);
}

function makePrice(source: Price["source"], rates: Rates, cost: (tokens: Billed) => number): Price {
  const isFree = Object.values(rates).every((usd) => !usd);
  return { source, rates, cost: (tokens) => (tokens.input_tokens > 0 || isFree ? cost(tokens) : null) };
}

async function bundledFacts(model: ModelName): Promise<Bundled | undefined> {
  const { provider, id } = model;
  const providerId = vendorOf(provider);
  if (!providerId) return undefined;
  const { calcPrice } = await import("@pydantic/genai-prices");
  const recent = recentPrices(model);
  const list = recent ? { provider: recent } : { providerId };
  const known = calcPrice({ input_tokens: 0, output_tokens: 0 }, id, list);
  if (!known) return undefined;

  // The library knows the higher rates of long prompts, so it computes the cost.
  const cost = (tokens: Billed): number => {
    const { input_tokens, output_tokens, cached_tokens, cache_write_tokens, output_image_tokens } = tokens;
    const usage = { input_tokens, output_tokens, cache_read_tokens: cached_tokens, cache_write_tokens };
    return calcPrice({ ...usage, ...(output_image_tokens && { output_image_tokens }) }, id, list)?.total_price ?? 0;
  };
  const base = (name: string): number | undefined => {
    const price = known.model_price[name];
    return typeof price === "object" ? price.base : price;
  };
  const rates = {
    input_per_mtok: base("input_mtok") ?? 0,
    output_per_mtok: base("output_mtok") ?? 0,
    cached_per_mtok: base("cache_read_mtok"),
    cache_write_per_mtok: base("cache_write_mtok"),
  };
  const { input_mtok: input } = known.model_price;
  const step = Math.min(...(typeof input === "object" ? input.tiers.map(({ start }) => start) : []));
  return { price: makePrice("bundled", rates, cost), window: known.model.context_window, step };
}
