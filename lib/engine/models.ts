import { OutlastError, UsageError } from "./errors.js";

export type Variables = Readonly<Record<string, string | undefined>>;

export function variablesNamed(names: RegExp, variables: Variables): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => names.test(name)));
}

type HttpWire = "messages" | "responses" | "chat";
export type Wire = HttpWire | "llama" | "script" | "replay" | "mock" | "outside";

interface ProviderFields {
  keyVariable?: string;
  keyOptional?: boolean;
  urlVariable?: string;
  /** Empty where there is no usual address. */
  url?: string;
  /** `vendor` is its name in the bundled prices and in OpenRouter's list. */
  prices: { vendor: string; page: string } | "free" | "unknown";
  /** Used when no model is named and this is the first provider with a key. */
  defaultModel?: string;
  /** The ids that mean this provider when typed without one. */
  family?: RegExp;
  /** OpenTelemetry's name for it, where that differs. */
  traceName?: string;
  /** The server reports its context window, or a variable repeats the server's setting. */
  window?: "reported" | { variable: string; usual: number };
  /** The server answers one request at a time. */
  serial?: boolean;
}

type Requiring<Field extends keyof ProviderFields> = ProviderFields & Required<Pick<ProviderFields, Field>>;

/** All that Outlast knows of a provider. Each kind requires the fields that have no safe default for it. */
type Provider =
  | ({ kind: "hosted"; wire: HttpWire } & Requiring<"keyVariable" | "urlVariable" | "url">)
  | ({ kind: "self-hosted"; wire: HttpWire } & Requiring<"urlVariable" | "url" | "window" | "serial">)
  | ({ kind: "on-device"; wire: "llama" } & Requiring<"window" | "serial">)
  | ({ kind: "simulated"; wire: "script" | "replay" | "mock" } & ProviderFields)
  | ({ kind: "agent"; wire: "outside" } & ProviderFields);

/** Small enough that a model gets only the tools that it cannot do without. */
const LLAMA_WINDOW = { variable: "OUTLAST_LLAMA_CONTEXT", usual: 16_384 };
const MIN_LLAMA_WINDOW = 4096;
/** A repository on Hugging Face, and perhaps one of its quantizations. It becomes part of an address and of a path. */
const LLAMA_ID = /^[A-Za-z0-9][\w.-]{0,95}\/[A-Za-z0-9][\w.-]{0,95}(:\w[\w.-]{0,31})?$/;

const PROVIDER_TABLE = {
  anthropic: {
    kind: "hosted",
    wire: "messages",
    keyVariable: "ANTHROPIC_API_KEY",
    urlVariable: "ANTHROPIC_BASE_URL",
    url: "https://api.anthropic.com",
    prices: { vendor: "anthropic", page: "https://www.anthropic.com/pricing" },
    defaultModel: "sonnet",
    family: /^claude-/,
  },
  openai: {
    kind: "hosted",
    wire: "responses",
    keyVariable: "OPENAI_API_KEY",
    urlVariable: "OPENAI_BASE_URL",
    url: "https://api.openai.com/v1",
    prices: { vendor: "openai", page: "https://openai.com/api/pricing" },
    defaultModel: "gpt",
    family: /^(gpt-|o\d)/,
  },
  openrouter: {
    kind: "hosted",
    wire: "chat",
    keyVariable: "OPENROUTER_API_KEY",
    urlVariable: "OPENROUTER_BASE_URL",
    url: "https://openrouter.ai/api/v1",
    prices: { vendor: "openrouter", page: "https://openrouter.ai/models" },
    defaultModel: "openrouter/anthropic/claude-sonnet-5.6",
  },
  gemini: {
    kind: "hosted",
    wire: "chat",
    keyVariable: "GEMINI_API_KEY",
    urlVariable: "GEMINI_BASE_URL",
    url: "https://generativelanguage.googleapis.com/v1beta/openai",
    prices: { vendor: "google", page: "https://ai.google.dev/pricing" },
    defaultModel: "gemini",
    family: /^gemini-/,
    traceName: "gcp.gemini",
  },
  bedrock: {
    kind: "hosted",
    wire: "chat",
    keyVariable: "AWS_BEARER_TOKEN_BEDROCK",
    keyOptional: true,
    urlVariable: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
    url: "",
    prices: { vendor: "aws", page: "https://aws.amazon.com/bedrock/pricing" },
    traceName: "aws.bedrock",
  },
  ollama: {
    kind: "self-hosted",
    wire: "chat",
    urlVariable: "OLLAMA_BASE_URL",
    url: "http://127.0.0.1:11434/v1",
    prices: "unknown",
    // Ollama's own default. It silently drops the start of a longer prompt.
    window: { variable: "OLLAMA_CONTEXT_LENGTH", usual: 4096 },
    serial: true,
  },
  local: {
    kind: "self-hosted",
    wire: "chat",
    keyVariable: "OUTLAST_LOCAL_KEY",
    keyOptional: true,
    urlVariable: "OUTLAST_LOCAL_URL",
    url: "",
    prices: "unknown",
    window: "reported",
    serial: false,
  },
  llama: {
    kind: "on-device",
    wire: "llama",
    prices: "free",
    window: LLAMA_WINDOW,
    serial: true,
    traceName: "llama.cpp",
  },
  script: { kind: "simulated", wire: "script", prices: "free" },
  replay: { kind: "simulated", wire: "replay", prices: "free" },
  mock: { kind: "simulated", wire: "mock", prices: "free" },
  external: { kind: "agent", wire: "outside", prices: "free" },
  harness: { kind: "agent", wire: "outside", prices: "unknown" },
  codex: { kind: "agent", wire: "outside", prices: "unknown" },
  copilot: { kind: "agent", wire: "outside", prices: "unknown" },
} satisfies Record<string, Provider>;

export type ProviderName = keyof typeof PROVIDER_TABLE;

export const PROVIDERS: Readonly<Record<ProviderName, Provider>> = PROVIDER_TABLE;

/** Each names a model with a known price, so that a cost cap works on it. */
export const ALIASES: ReadonlyMap<string, string> = new Map([
  ["sonnet", "anthropic/claude-sonnet-5-6"],
  ["opus", "anthropic/claude-opus-5-6"],
  ["haiku", "anthropic/claude-haiku-5-5"],
  ["fable", "anthropic/claude-fable-5-2"],
  ["gpt", "openai/gpt-5.6-terra"],
  ["gpt-mini", "openai/gpt-5.6-luna"],
  ["gpt-sol", "openai/gpt-5.6-sol"],
  ["gemini", "gemini/gemini-3.5-flash"],
  ["llama-qwen-0.6b", "llama/Qwen/Qwen3-0.6B-GGUF"],
  ["llama-qwen-1.7b", "llama/Qwen/Qwen3-1.7B-GGUF"],
  ["llama-qwen-4b", "llama/Qwen/Qwen3-4B-GGUF"],
  ["qwen-4b", "llama/unsloth/Qwen3.5-4B-GGUF"],
  ["gemma-e2b", "llama/unsloth/gemma-4-E2B-it-GGUF"],
  ["gemma-e4b", "llama/unsloth/gemma-4-E4B-it-GGUF"],
  ["gemma-12b", "llama/unsloth/gemma-4-12b-it-GGUF"],
  ["mini-coder-4b", "llama/4iqq/mini-coder-4b-Q8_0-GGUF"],
  ["ornith-9b", "llama/deepreinforce-ai/Ornith-1.0-9B-GGUF"],
]);

export interface ModelName {
  /** `provider/id`, as stored and shown. */
  name: string;
  provider: ProviderName;
  id: string;
}

/** A model with all that a request to it needs. It holds a key, so it is never stored. */
export interface Endpoint extends ModelName {
  wire: Wire;
  url: string;
  key: string | undefined;
}

export function parseModel(typed: string): ModelName {
  const spelled = ALIASES.get(typed.trim().toLowerCase()) ?? typed.trim();
  const [owner] = Object.entries(PROVIDERS).find(([, { family }]) => family?.test(spelled)) ?? [];
  const name = owner && !spelled.includes("/") ? `${owner}/${spelled}` : spelled;
  const [, provider = "", id = ""] = /^([^/]+)\/(.+)$/.exec(name) ?? [];
  if (!Object.hasOwn(PROVIDERS, provider)) {
    const providers = Object.keys(PROVIDERS).join(", ");
    throw new UsageError(
      `Unknown model "${typed}". Use an alias from \`outlast models\`, or PROVIDER/ID with ${providers}.`,
    );
  }
  if (provider === "llama" && !LLAMA_ID.test(id))
    throw new UsageError(`"${typed}" is not llama/OWNER/REPO or llama/OWNER/REPO:QUANTIZATION, as on Hugging Face.`);
  return { name, provider: provider as ProviderName, id };
}

export function llamaContext(variables: Variables): number {
  const tokens = Number(variables[LLAMA_WINDOW.variable]?.trim() || LLAMA_WINDOW.usual);
  if (Number.isInteger(tokens) && tokens >= MIN_LLAMA_WINDOW) return tokens;
  throw new UsageError(`${LLAMA_WINDOW.variable} must be a whole number of tokens, and at least ${MIN_LLAMA_WINDOW}.`);
}

export function providerOf(model: string): Provider {
  return PROVIDERS[parseModel(model).provider];
}

export function defaultModel(variables: Variables): string {
  const hosted = Object.values(PROVIDERS).filter((provider) => provider.defaultModel);
  const model = hosted.find(({ keyVariable = "" }) => variables[keyVariable])?.defaultModel;
  if (model) return model;
  const keys = hosted.map((provider) => provider.keyVariable).join(", ");
  throw new OutlastError(
    `No model is named and no key is set. Set one of ${keys}. Or run a model on this machine, with no key: --model llama-qwen-4b downloads 2.5 GB, once. \`outlast demo\` needs neither.`,
  );
}

/** Throws when the key or the address is missing or malformed. */
export function endpointOf(typed: string, variables: Variables): Endpoint {
  const model = parseModel(typed);
  const { wire, keyVariable = "", keyOptional, urlVariable = "", url: usualUrl = "" } = PROVIDERS[model.provider];
  const key = variables[keyVariable]?.trim() || undefined;
  const isBedrock = model.provider === "bedrock";
  const url =
    variables[urlVariable]?.trim() ||
    (isBedrock ? `https://bedrock-runtime.${awsRegion(variables)}.amazonaws.com` : usualUrl);
  if (keyVariable && !key && !keyOptional) {
    throw new OutlastError(`${model.name} needs a key. Set ${keyVariable} in the environment or in a .env file.`);
  }
  if (key && !/^[\x21-\x7e]+$/.test(key)) {
    throw new OutlastError(`${keyVariable} holds a space or a character that no key has. Copy the key again.`);
  }
  if (urlVariable && !(/^https?:\/\//.test(url) && URL.canParse(url))) {
    throw new OutlastError(
      `${model.name} needs an address. Set ${urlVariable} to one such as http://127.0.0.1:8080/v1.`,
    );
  }
  const endpoint = { ...model, wire, url, key };
  return isBedrock ? onBedrock(endpoint, variables) : endpoint;
}

export function needsAwsKey({ provider, key }: Endpoint): boolean {
  return provider === "bedrock" && !key;
}

/** It becomes part of a host's name. */
export function awsRegion({ AWS_REGION, AWS_DEFAULT_REGION }: Variables): string {
  const region = (AWS_REGION ?? AWS_DEFAULT_REGION)?.trim() ?? "";
  if (/^[a-z]+(-[a-z]+)+-\d+$/.test(region)) return region;
  throw new OutlastError("Bedrock needs a region. Set AWS_REGION to one such as us-east-1.");
}

/** Bedrock speaks Messages for Claude, and Chat Completions for the rest. With no key, one is made from the credentials. */
function onBedrock(endpoint: Endpoint, variables: Variables): Endpoint {
  const { AWS_PROFILE, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = variables;
  if (!endpoint.key && !AWS_PROFILE && !(AWS_ACCESS_KEY_ID && AWS_SECRET_ACCESS_KEY)) {
    throw new OutlastError(
      `${endpoint.name} needs credentials. Set AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.`,
    );
  }
  if (!endpoint.key) awsRegion(variables);
  const root = endpoint.url.replace(/\/$/, "");
  if (/\banthropic\./.test(endpoint.id)) return { ...endpoint, wire: "messages", url: `${root}/anthropic` };
  return { ...endpoint, url: `${root}/openai/v1` };
}

/** The model of a run that calls none, so that it needs no key. */
export const NO_MODEL = "mock/none";
