import { messageOf, OutlastError } from "../engine/errors.js";
import { ALIASES, endpointOf, PROVIDERS, parseModel } from "../engine/models.js";
import type { Config } from "../engine/options.js";
import type { Rates } from "../engine/usage.js";
import { modelFacts, type Price, pinnedRates, saveListing } from "../system/prices.js";
import { loadConfig } from "../system/settings.js";
import { extensionContextOf } from "./extensions.js";
import { type HarnessInfo, listHarnesses } from "./harnesses.js";
import { fetchListing } from "./openrouter.js";
import type { Session } from "./session.js";
import { chosenModel } from "./spec.js";

export interface ModelInfo {
  name: string;
  alias: string | null;
  /** Whether a run that names no model gets this one. */
  default: boolean;
  /** Why it cannot be used from here, such as a missing key. */
  problem: string | null;
  window: number | null;
  price: (Rates & { source: Price["source"] }) | null;
}

export class Catalog {
  constructor(private readonly session: Session) {}

  /** What `config.toml` sets for runs. */
  defaults(): Config {
    return loadConfig(this.session.home);
  }

  /** The named models. By default: the aliases, those with a pinned price, and the one that a run would use. */
  async models(names: readonly string[] = []): Promise<ModelInfo[]> {
    const { home } = this.session;
    const { settings } = this.session.environment();
    const defaultName = outcomeOf(() => chosenModel(this.session, settings).name).value;
    const wanted =
      names.length > 0 ? names : [...ALIASES.values(), ...pinnedRates(home).keys(), defaultName ?? []].flat();
    const unique = new Set(wanted.map((name) => parseModel(name).name));
    return Promise.all(
      [...unique].map(async (name) => {
        const { price, window } = await modelFacts(home, parseModel(name));
        return {
          name,
          alias: [...ALIASES].find(([, full]) => full === name)?.[0] ?? null,
          default: name === defaultName,
          problem: outcomeOf(() => endpointOf(name, settings)).problem ?? null,
          window: window ?? null,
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

function outcomeOf<T>(attempt: () => T): { value?: T; problem?: string } {
  try {
    return { value: attempt() };
  } catch (error) {
    if (error instanceof OutlastError) return { problem: error.message };
    throw error;
  }
}
