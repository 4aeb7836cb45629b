import { z } from "zod";
import type { Config, Rates, Variables } from "#engine";
import {
  ALIASES,
  endpointOf,
  llamaContext,
  messageOf,
  OutlastError,
  PROVIDERS,
  parseModel,
  proxiesOf,
  traitsOf,
} from "#engine";
import { isDownloaded } from "../system/model-server.js";
import { type Listing, modelFacts, type Price, pinnedRates, saveListing } from "../system/prices.js";
import { loadConfig } from "../system/settings.js";
import { extensionContextOf } from "./extensions.js";
import { type HarnessInfo, listHarnesses } from "./harnesses.js";
import { LOGIN_MODELS, loginProblem, throughCodex } from "./logins.js";
import type { Session } from "./session.js";
import { chosenModel } from "./spec.js";

const FETCH_TIMEOUT_MS = 8000;

/** OpenRouter gives dollars for one token as text, and -1 for a router whose price varies. */
const perMtok = z
  .union([z.string().trim().min(1).transform(Number), z.number()])
  .pipe(z.number().min(0))
  .transform((usd) => Number((usd * 1e6).toPrecision(10)));
const listedSchema = z.object({
  id: z.string(),
  context_length: z.number().nullish(),
  pricing: z.object({
    prompt: perMtok,
    completion: perMtok,
    input_cache_read: perMtok.nullish(),
    input_cache_write: perMtok.nullish(),
  }),
});

export interface ModelInfo {
  name: string;
  alias: string | null;
  /** Whether a run that names no model gets this one. */
  default: boolean;
  /** Why it cannot be used from here, such as a missing key. */
  problem: string | null;
  /** Whether the weights of a `llama/` model are on this machine. Null for any other. */
  downloaded: boolean | null;
  window: number | null;
  /** The size of a prompt at which its rates rise. A run compacts before that, unless it is given `context`. */
  price_step: number | null;
  /** The most tokens in one reply. */
  max_output_tokens: number | null;
  price: (Rates & { source: Price["source"] }) | null;
}

export class Catalog {
  constructor(private readonly session: Session) {}

  /** What `config.toml` sets for runs. */
  defaults(): Config {
    return loadConfig(this.session.home);
  }

  /** The named models. By default: the aliases, one for each login, those with a pinned price, and the one that a run would use. */
  async models(names: readonly string[] = []): Promise<ModelInfo[]> {
    const { home } = this.session;
    const { settings } = this.session.environment();
    const defaultName = outcomeOf(() => chosenModel(this.session, settings).name).value;
    const aliases = [...ALIASES].map(([alias, api]) => ({
      alias,
      name: throughCodex(this.session, settings, alias)?.name ?? api,
    }));
    const wanted =
      names.length > 0
        ? names
        : [aliases.map(({ name }) => name), LOGIN_MODELS, [...pinnedRates(home).keys()], defaultName ?? []].flat();
    const unique = new Set(wanted.map((name) => parseModel(name).name));
    return Promise.all(
      [...unique].map(async (name) => {
        const model = parseModel(name);
        const { price, window, fullWindow } = await modelFacts(home, model);
        const isOnDevice = model.provider === "llama";
        return {
          name,
          alias: aliases.find((each) => each.name === name)?.alias ?? null,
          default: name === defaultName,
          problem: outcomeOf(() => endpointOf(name, settings)).problem ?? loginProblem(name, settings) ?? null,
          downloaded: isOnDevice ? isDownloaded(home, model.id) : null,
          window: isOnDevice ? llamaContext(settings) : (fullWindow ?? null),
          price_step: window && window !== fullWindow ? window : null,
          max_output_tokens: traitsOf(model).ceiling ?? null,
          price: price ? { ...price.rates, source: price.source } : null,
        };
      }),
    );
  }

  /** Other makers' agent loops, with whether each is installed in this client's environment. */
  harnesses(): Promise<HarnessInfo[]> {
    return listHarnesses(extensionContextOf(this.session), [...this.session.backends.values()]);
  }

  /** Replaces the copy of OpenRouter's public list, and returns its length. A failure leaves the old copy. */
  async updatePrices(): Promise<number> {
    const { settings } = this.session.environment();
    const url = `${settings.OPENROUTER_BASE_URL?.trim().replace(/\/$/, "") ?? PROVIDERS.openrouter.url}/models`;
    const listing = await fetchListing(url, settings).catch((error: Error) => {
      throw new OutlastError(
        `Could not get prices from ${url} (${messageOf(error.cause ?? error)}). The old ones stay.`,
      );
    });
    saveListing(this.session.home, listing);
    return Object.keys(listing).length;
  }
}

/** The prices and windows in OpenRouter's public list of models. An entry with no fixed price is left out. */
async function fetchListing(url: string, settings: Variables): Promise<Listing> {
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  const dispatcher = new EnvHttpProxyAgent(proxiesOf(settings));
  const response = await fetch(url, { dispatcher, signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  const entries = z.object({ data: z.array(z.unknown()) }).safeParse(await response.json()).data?.data ?? [];
  const models = entries.flatMap((entry) => listedSchema.safeParse(entry).data ?? []);
  if (models.length === 0) throw new Error("it lists no priced model");
  return Object.fromEntries(
    models.map(({ id, context_length, pricing }) => {
      const rates = {
        input_per_mtok: pricing.prompt,
        output_per_mtok: pricing.completion,
        cached_per_mtok: pricing.input_cache_read ?? undefined,
        cache_write_per_mtok: pricing.input_cache_write ?? undefined,
      };
      return [id, { rates, window: context_length ?? undefined }];
    }),
  );
}

function outcomeOf<T>(attempt: () => T): { value?: T; problem?: string } {
  try {
    return { value: attempt() };
  } catch (error) {
    if (error instanceof OutlastError) return { problem: error.message };
    throw error;
  }
}
