import { PROVIDERS, type Variables } from "./models.js";

/** The variables that hold a provider's key: the only ones that a repository's `.env` may set. */
export const KEY_VARIABLES: readonly string[] = Object.values(PROVIDERS).flatMap(
  ({ keyVariable }) => keyVariable ?? [],
);

export const PROVIDER_SECRETS: readonly string[] = [...KEY_VARIABLES, "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"];

/** The variables that no tool inherits and no journal holds. */
export const SECRET_VARIABLES: readonly string[] = [
  ...PROVIDER_SECRETS,
  "OTEL_EXPORTER_OTLP_HEADERS",
  "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
  "TEMPORAL_API_KEY",
  "TEMPORAL_TLS_CLIENT_KEY_DATA",
  "OUTLAST_DATABASE_URL",
  "OUTLAST_MCP_TOKEN",
  "OUTLAST_SIGNING_KEY",
];

/** A shorter value is a placeholder, such as a local server's "none", and masking it would garble ordinary text. */
const SHORTEST_SECRET = 8;

export type Redactor = (text: string) => string;

export function redactor(variables: Variables): Redactor {
  return masking(SECRET_VARIABLES.map((name) => ({ name, value: variables[name]?.trim() ?? "" })));
}

/** Puts `[name]` in place of each value, in the order given. */
export function masking(secrets: ReadonlyArray<{ name: string; value: string }>): Redactor {
  const long = secrets.filter(({ value }) => value.length >= SHORTEST_SECRET);
  return (text) => long.reduce((masked, { name, value }) => masked.replaceAll(value, `[${name}]`), text);
}
