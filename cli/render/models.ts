import { loginOf, PROVIDERS, parseModel } from "#engine";
import type { ModelInfo } from "../../lib/client/index.js";
import { columns, count } from "./text.js";

export function priceLinks(models: readonly ModelInfo[]): string {
  const providers = new Set(models.map(({ name }) => parseModel(name).provider));
  const links = [...providers].flatMap((name) => {
    const { prices } = PROVIDERS[name];
    return typeof prices === "object" ? `[${name}](${prices.page})` : [];
  });
  return `In dollars for a million tokens.${links.length > 0 ? ` The providers' own pages: ${links.join(", ")}.` : ""}`;
}

/** What a model that cannot be used lacks. */
export function needs(name: string): string {
  const { provider } = parseModel(name);
  if (loginOf(name)) return `needs ${provider} and its login`;
  if (provider === "bedrock") return "needs AWS credentials and a region";
  const { keyVariable, keyOptional, urlVariable } = PROVIDERS[provider];
  return `needs ${keyOptional ? urlVariable : (keyVariable ?? urlVariable)}`;
}

function readiness({ name, downloaded }: ModelInfo): string {
  if (downloaded === false) return "downloads when first used";
  const login = loginOf(name);
  return login ? `through ${login} and its login` : "ready";
}

export function modelTable(models: readonly ModelInfo[]): string {
  const rows = models.map((model) => [
    model.alias ?? "",
    model.name,
    model.window === null ? "?" : count(model.window),
    model.max_output_tokens === null ? "?" : count(model.max_output_tokens),
    (model.problem ? needs(model.name) : readiness(model)) + (model.default ? " (default)" : ""),
  ]);
  return columns([["ALIAS", "MODEL", "WINDOW", "OUTPUT", "STATE"], ...rows]);
}

export function priceTable(models: readonly ModelInfo[], markdown: boolean): string {
  const dollars = (usd: number | undefined): string => (usd === undefined ? "?" : `$${usd}`);
  const header = ["Model", "Input", "Cached", "Output", "Source"];
  const rows = models.map(({ name, price }) => [
    name,
    dollars(price?.input_per_mtok),
    dollars(price?.cached_per_mtok ?? price?.input_per_mtok),
    dollars(price?.output_per_mtok),
    price?.source ?? "unknown",
  ]);
  if (!markdown) return columns([header.map((title) => title.toUpperCase()), ...rows]);
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [header, header.map(() => "---"), ...rows].map(line).join("\n");
}
