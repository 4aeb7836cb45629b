import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, KEY, say } from "../support/model-server.js";
import { test } from "../support/stack.js";

function pin(stack, text) {
  mkdirSync(stack.home, { recursive: true });
  writeFileSync(join(stack.home, "prices.toml"), text);
}

const priceOf = async (stack, name) => (await stack.outlast.catalog.models([name]))[0].price;
const rates = "input_per_mtok = 2\noutput_per_mtok = 10\n";

test("models lists the aliases, each with a price, a window and a ceiling, and the first with a key is the default", async ({
  fresh,
}) => {
  const env = { OPENAI_API_KEY: KEY, GEMINI_API_KEY: KEY };
  const models = await fresh.json("models", { env });
  const { stdout } = await fresh.cli("models", { env });
  const onBedrock = await fresh.cli("models", { env: { OUTLAST_MODEL: "bedrock/amazon.nova-pro-v1:0" } });

  expect(models.filter((model) => model.default)).toMatchObject([{ alias: "gpt", problem: null }]);
  expect(
    models.filter(
      ({ alias, price, window, max_output_tokens: most }) =>
        alias && price?.source !== "free" && !(price?.output_per_mtok > 0 && window > most && most > 0),
    ),
  ).toEqual([]);
  expect(stdout).toMatch(/^sonnet +anthropic\/\S+ +1,000,000 +128,000 +needs ANTHROPIC_API_KEY$/m);
  expect(onBedrock.stdout).toContain("needs AWS credentials and a region");
  expect(stdout).toMatch(/^gpt .* ready \(default\)$/m);
  expect(await fresh.outlast.catalog.models([" Haiku", "claude-haiku-5-5", "o3", "ollama/a/b:7b"])).toMatchObject(
    ["anthropic/claude-haiku-5-5", "openai/o3", "ollama/a/b:7b"].map((name) => ({ name })),
  );
});

test("models newer than the bundled list are priced, from each seller, with their windows and price steps", async ({
  fresh,
}) => {
  const names = {
    "claude-sonnet-5-6": [2, 10, 1_000_000, null],
    "claude-fable-5-2-20261221": [8, 40, 1_000_000, null],
    "openrouter/anthropic/claude-opus-5.6": [4, 20, 1_000_000, null],
    "bedrock/global.anthropic.claude-opus-5-6": [4, 20, 1_000_000, null],
    "bedrock/us.anthropic.claude-sonnet-5-6": [2.2, 11, 1_000_000, null],
    "gpt-6.2-sol": [2, 10, 1_050_000, 272_000],
    "gemini-3.1-pro-preview": [2, 12, 1_048_576, 200_000],
    "local/claude-sonnet-5-6": [undefined, undefined, null, null],
  };
  const models = await fresh.outlast.catalog.models(Object.keys(names));

  expect(
    models.map(({ price, window, price_step }) => [price?.input_per_mtok, price?.output_per_mtok, window, price_step]),
  ).toEqual(Object.values(names));
});

test("prices --update takes OpenRouter's list, a pin wins over it, and a failure keeps the old list", async ({
  fresh,
}) => {
  const listed = (id, prompt, more?) => ({
    id,
    context_length: 32_000,
    pricing: { prompt, completion: "0.000007", ...more },
  });
  fresh.env.OPENROUTER_BASE_URL += "/";
  fresh.model.listing.data = [
    listed("acme/new", "0.0000003", { input_cache_read: null }),
    listed("anthropic/claude-haiku-5.5", "0.0000009"),
    listed("acme/router", "-1"),
    listed("acme/unpriced", null),
    listed("acme/blank", ""),
  ];
  const { stdout, stderr } = await fresh.cli(
    "prices",
    "--update",
    "--md",
    "openrouter/acme/new",
    "openrouter/acme/unpriced",
  );

  expect(stderr).toContain("2 models");
  expect(stdout).toContain("| openrouter/acme/new | $0.3 | $0.3 | $7 | openrouter |");
  expect(stdout).toContain("| openrouter/acme/unpriced | ? | ? | ? | unknown |");

  fresh.model.listing = { data: [] };
  await expect(fresh.outlast.catalog.updatePrices()).rejects.toThrow(/lists no priced model.*old ones stay/);
  expect(await priceOf(fresh, "haiku")).toMatchObject({ input_per_mtok: 0.9, source: "openrouter" });
  pin(fresh, `\ufeff[haiku]\n${rates}`.replaceAll("\n", "\r\n"));
  expect(await priceOf(fresh, "haiku")).toMatchObject({ input_per_mtok: 2, source: "pinned" });
});

test.for([
  [`[local/m]\n${rates}`, /line 1/],
  [`["lcoal/m"]\n${rates}`, /Unknown model "lcoal\/m"/],
  ['["local/m"]\ninput_per_mtok = "$2"\noutput_per_mtok = 1', /input_per_mtok: must be a number/],
  [`["local/m"]\n${rates}cache_per_mtok = 1`, /cache_per_mtok/],
  [`[haiku]\n${rates}[claude-haiku-5-5]\n${rates}`, /pinned twice/],
  [`[gpt-5.6-sol]\n${rates}`, /in quotes/],
])("a prices.toml of %j is refused with its cause", async ([text, cause], { fresh }) => {
  pin(fresh, text);

  await expect(priceOf(fresh, "local/m")).rejects.toThrow(new RegExp(`prices\\.toml.*${cause.source}`));
});

test("a pinned price makes a cost cap work, and resume raises it", async ({ fresh }) => {
  pin(fresh, `["local/m"]\n${rates}cached_per_mtok = 1`);
  const usage = { input: 100_000, cached: 50_000, output: 5000 };
  fresh.model.script([call("ls", {}, { usage }), call("ls", { path: "." }, { usage }), say("Done.", { usage })]);
  const capped = await fresh.json("run", "Go", "--model", "local/m", "--max-cost", "0.4");

  expect(capped).toMatchObject({ status: "limit", steps: 2, usage: { cost_usd: 0.4 } });
  expect(await fresh.json("resume", "last", "--max-cost", "1")).toMatchObject({
    answer: "Done.",
    usage: { cost_usd: 0.6 },
  });
});
