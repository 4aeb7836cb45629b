import { z } from "zod";
import type { Variables } from "../engine/models.js";
import { proxiesOf } from "../engine/proxies.js";
import type { Listing } from "../system/prices.js";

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

/** The prices and windows in OpenRouter's public list of models. An entry with no fixed price is left out. */
export async function fetchListing(url: string, settings: Variables): Promise<Listing> {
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
