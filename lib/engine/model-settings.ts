// Effort, temperature and the limit on a reply: which models take them, and what each calls them.
import { parseHarnessModel } from "./harness.js";
import { type ModelName, PROVIDERS, parseModel } from "./models.js";
import { EFFORTS, type ModelSettings, type SettingName } from "./spec.js";

export const SETTING_NAMES: readonly SettingName[] = ["effort", "temperature", "max_output_tokens"];

/** What is known of a model from its name. Whatever is not known is sent as asked, for the provider to judge. */
export interface ModelTraits {
  /** The provider's names for its levels, lowest first. */
  efforts?: readonly string[];
  takesTemperature?: boolean;
  /** The most tokens in one reply, thinking included. */
  ceiling?: number;
  /** Only where the price list may lack it. */
  window?: number;
}

const TO_HIGH = ["low", "medium", "high"];
const TO_XHIGH = [...TO_HIGH, "xhigh"];
const REASONING = { takesTemperature: false, ceiling: 128_000 };
const GEMINI = { ceiling: 65_536, window: 1_048_576 };

/** The first row that matches the plain id counts. */
const TRAITS: ReadonlyArray<[RegExp, ModelTraits]> = [
  [/^claude-opus-4-5/, { efforts: TO_HIGH, ceiling: 64_000 }],
  [/^claude-(haiku|sonnet)-4-5/, { efforts: [], ceiling: 64_000 }],
  [/^claude-(opus|sonnet)-4-6/, { efforts: EFFORTS, ceiling: 128_000 }],
  [/^claude-[a-z]+-(4-[78]|5)\b/, { ...REASONING, efforts: EFFORTS }],
  [/^claude-(3|[a-z]+-4)\b/, { efforts: [] }],
  [/^gpt-.*-chat/, {}],
  [/^gpt-5-pro/, { takesTemperature: false, efforts: ["high"] }],
  [/^gpt-5\.[2-5]-pro/, { ...REASONING, efforts: TO_XHIGH.slice(1) }],
  [/^gpt-5(\.[2-5]\b|\.1-codex-max)/, { ...REASONING, efforts: TO_XHIGH }],
  [/^gpt-5(\.1)?(-|$)/, { ...REASONING, efforts: TO_HIGH }],
  [/^gpt-[56]\b/, { ...REASONING, efforts: EFFORTS }],
  [/^o\d/, { takesTemperature: false, efforts: TO_HIGH }],
  [/^gpt-4\.1/, { efforts: [], ceiling: 32_768 }],
  [/^gpt-4o/, { efforts: [], ceiling: 16_384 }],
  [/^gpt-[34]/, { efforts: [] }],
  [/^gemini-.*(image|live|audio|tts)/, {}],
  [/^gemini-4-(argon|carbon)/, { ...GEMINI, efforts: TO_HIGH, ceiling: 32_768 }],
  [/^gemini-4-(hydrogen|neon)/, { ...GEMINI, efforts: TO_XHIGH }],
  [/^gemini-(2\.5|3|(pro|flash|flash-lite)-latest)/, { ...GEMINI, efforts: TO_HIGH }],
];

/** The maker's own id for a model that OpenRouter, Bedrock or a harness has given a prefix, or a version with a dot. */
export function plainId(id: string): string {
  const bare = id.replace(/^.*(\/|\b(anthropic|openai)\.)/, "");
  return bare.startsWith("claude-") ? bare.replace(/(?<=\d)\.(?=\d)/, "-") : bare;
}

export function traitsOf({ name, provider, id }: ModelName): ModelTraits {
  // A local server's name for its model is the user's choice, and says nothing.
  if (PROVIDERS[provider].kind !== "hosted" && !parseHarnessModel(name)) return {};
  const plain = plainId(id);
  const [, traits = {}] = TRAITS.find(([pattern]) => pattern.test(plain)) ?? [];
  if (provider === "openrouter") {
    // It turns an effort into a thinking budget for a Claude that has no levels.
    const isBudgeted = traits.efforts?.length === 0 && /^claude-(?!3)/.test(plain);
    return isBudgeted ? { ...traits, efforts: TO_XHIGH } : traits;
  }
  // The Messages API has no temperature, whatever the model.
  return provider === "anthropic" || plain.startsWith("claude-") ? { ...traits, takesTemperature: false } : traits;
}

/** Why the model is known to refuse this setting, to follow its name. Undefined if it takes it, or if none is set. */
export function refusalOf(model: string, name: SettingName, settings: ModelSettings): string | undefined {
  const value = settings[name];
  if (value === undefined || value === null) return undefined;
  const parsed = parseModel(model);
  if (parsed.provider === "external") return "is an outside agent, which has its own settings";
  if (parseHarnessModel(model) && name !== "effort") return "is another maker's agent, which has no such option";
  const { efforts, takesTemperature, ceiling = Infinity } = traitsOf(parsed);
  if (name === "temperature") return takesTemperature === false ? "takes no temperature" : undefined;
  if (name === "max_output_tokens")
    return Number(value) > ceiling ? `writes at most ${ceiling} tokens in a reply` : undefined;
  if (efforts?.length === 0) return "has no levels of effort";
  return !efforts || value === "max" || efforts.includes(String(value)) ? undefined : `has no ${value} effort`;
}

export interface SentSettings {
  effort?: string;
  temperature?: number;
  max_output_tokens?: number;
}

/** The settings that the model takes, in its words. `usualTop` stands for `max` where its levels are not known. */
export function settingsFor(model: string, settings: ModelSettings = {}, usualTop = "high"): SentSettings {
  const taken = <Name extends SettingName>(name: Name): NonNullable<ModelSettings[Name]> | undefined =>
    refusalOf(model, name, settings) ? undefined : (settings[name] ?? undefined);
  const effort = taken("effort");
  return {
    effort: effort === "max" ? (traitsOf(parseModel(model)).efforts?.at(-1) ?? usualTop) : effort,
    temperature: taken("temperature"),
    max_output_tokens: taken("max_output_tokens"),
  };
}

/** These settings alone, from a spec or from changes to one. */
export function settingsIn({ effort, temperature, max_output_tokens }: ModelSettings): ModelSettings {
  return { effort, temperature, max_output_tokens };
}
