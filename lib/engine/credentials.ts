// Which environment variables hold credentials, by their names and by their values.
import { PROVIDERS, type Variables } from "./models.js";
import { withoutPrompts } from "./shell.js";

/** The variables that hold a provider's key: the only ones that a repository's `.env` may set. */
export const KEY_VARIABLES: readonly string[] = Object.values(PROVIDERS).flatMap(
  ({ keyVariable }) => keyVariable ?? [],
);

export const PROVIDER_SECRETS: readonly string[] = [...KEY_VARIABLES, "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"];

/** With it an agent could approve its own calls, so not even `--pass-env` hands it over. */
export const SERVE_TOKEN = "OUTLAST_SERVE_TOKEN";

/** Outlast's own credentials. Not even the user's extensions, MCP servers and `--notify` command inherit them. */
export const SECRET_VARIABLES: readonly string[] = [
  ...PROVIDER_SECRETS,
  "OTEL_EXPORTER_OTLP_HEADERS",
  "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
  "TEMPORAL_API_KEY",
  "TEMPORAL_TLS_CLIENT_KEY_DATA",
  "OUTLAST_DATABASE_URL",
  "OUTLAST_MCP_TOKEN",
  SERVE_TOKEN,
  "OUTLAST_SIGNING_KEY",
];

// These match a name in capitals, whose words are joined by `_`.
const PASSWORD_NAME =
  /(PASSWORD|PASSWD|PASSPHRASE|SSHPASS)S?(_|$)|(_|DB|PG|SQL|SMTP|MAIL|FTP|ADMIN|ROOT|USER|STORE|KEY)(PASS|PWD|PW)$|^REDISCLI_AUTH$/;
const SECRET_NAME = /(TOKEN|SECRETS?|CREDENTIALS?|CREDS|(API|ACCESS|PRIVATE|SECRET|LICENSE)_?KEY(S|BASE)?)(_|$)/;
/** As in `SORT_KEY` and `AUTH_MODE`, these are often harmless, so the value has to look generated too. */
const AMBIGUOUS_NAME =
  /(^|_)(KEYS?|AUTH|AUTHORIZATION|PAT|PASS|JWT|BEARER|COOKIE|SALT|WEBHOOK|(BW|OP)_SESSION|TOKENS)(_|$)/;
/** It says where a credential is or how it is used, or names a key that is no secret. */
const DESCRIPTIVE_NAME =
  /_(FILE|PATH|DIR|HOME|SOCK|HELPER|PROVIDERS?|BACKEND|STORE|COMMAND|CMD|NAME|USER(NAME)?|TYPE|MODE|METHOD|HOST|DOMAIN|REGION|ENDPOINT|ISSUER|AUDIENCE|SCOPES?|PREFIX|ALGORITHM|ARN|TTL|TIMEOUT|EXPIR[A-Z]+|LENGTH|LIMIT|(?<!(ACCESS_KEY|SECRET)_)ID)$|(^|_)(PUBLIC|PUBLISHABLE|CACHE|SORT|PARTITION|GIT_CONFIG|STARSHIP_SESSION)_KEY(_\d+)?$|^GPG_KEYS?$/;

const SWITCH = /^(true|false|yes|no|on|off|none|null|auto|[01])$/i;
const NUMBER = /^[\d.]{1,7}[a-z]{0,2}$/;
/** An AWS secret can begin with a slash too, but has none of a path's punctuation. */
const FILE_PATH = /^(?!(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/=]{32,}$)(~|\.{0,2})\//;
const ADDRESS = /^[a-z][\w+.-]*:\/\//i;
const GENERATED = /^(?=.*\d)(?=.*[a-z]).{12}|^\S{24}/is;

/** The user and password of a URL. A password may hold an `@` that was never escaped. */
const URL_LOGIN = /(?<=:\/\/)([^\s/:@]*)(?::(?!\d+\/)([^\s@]*(?:@[^\s/@,;|]*)*))?@/g;
/** The first group of each is a credential, in whatever variable it is found. */
const SHAPES = [
  /\b((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|whsec_|pypi-|dop_v1_|hvs\.|ya29\.|AIza)[\w.-]{16,})/g,
  /(?<![\w/.-])((?:npm_|hf_|gsk_)[A-Za-z\d]{30,}|sk-(?=[\w-]*\d)[\w-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,})/g,
  /\b((?:AKIA|ASIA)[A-Z\d]{16}|AGE-SECRET-KEY-\w+|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)/g,
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]+)/g,
  /(?:hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/([\w/-]{16,})/g,
  /\b(?:Bearer|Basic) ((?=\S*[\d=])[\w.~+/=-]{12,})/gi,
  // A connection string, a query or a list of options, and then the same in JSON.
  /(?:password|passwd|\bpwd|secret|token|(?:api|access|account)[_-]?key|\bsig)=["']?([^\s;&,"'$]{4,})/gi,
  /(?:password|secret|token|api_?key|"auth)"\s*:\s*"([^"]{4,})"/gi,
  // A login with no scheme, as curl takes a proxy's and Go's MySQL driver a database's.
  /^[\w.%-]+:([^\s/]+)@(?:tcp\(|unix\(|[\w.-]+:\d+\/?$)/g,
];

export interface Credential {
  name: string;
  value: string;
  /** The passwords and tokens inside a longer value, which a program may print on their own. */
  parts: string[];
}

export function credentialsIn(variables: Variables, passed: readonly string[] = []): Credential[] {
  const all = Object.entries(variables).flatMap(([name, untrimmed]) => {
    const value = untrimmed?.trim();
    return value ? { name, value, parts: partsOf(value) } : [];
  });
  const known = all.filter(
    ({ name, value, parts }) => SECRET_VARIABLES.includes(name) || parts.length > 0 || isNamedAsCredential(name, value),
  );
  const generated = known.flatMap(({ value }) => (value.length >= 20 && GENERATED.test(value) ? value : []));
  const holdsCopy = (value: string): boolean => generated.some((secret) => value.includes(secret));
  return all.filter((each) => known.includes(each) || passed.includes(each.name) || holdsCopy(each.value));
}

function isNamedAsCredential(name: string, value: string): boolean {
  const words = name.replace(/[^A-Za-z\d]+/g, "_").toUpperCase();
  if (DESCRIPTIVE_NAME.test(words) || SWITCH.test(value) || FILE_PATH.test(value)) return false;
  if (ADDRESS.test(value)) return words.includes("WEBHOOK");
  if (PASSWORD_NAME.test(words)) return true;
  if (NUMBER.test(value)) return false;
  return SECRET_NAME.test(words) || (AMBIGUOUS_NAME.test(words) && GENERATED.test(value));
}

function partsOf(value: string): string[] {
  const logins = [...value.matchAll(URL_LOGIN)].flatMap(([, user = "", password]) => [
    // A token can stand in the user's place, but `ssh://git@host` holds no secret.
    ...(user.length >= 20 && GENERATED.test(user) ? [user] : []),
    ...(password ? [password] : []),
  ]);
  const shaped = SHAPES.flatMap((shape) => [...value.matchAll(shape)].map(([, part = ""]) => part.trim()));
  return [...logins, ...shaped.filter((part) => !SWITCH.test(part))];
}

export function loginsIn(value: string): Array<{ user: string; password: string }> {
  return [...value.matchAll(URL_LOGIN)].flatMap(([, user = "", password]) => (password ? { user, password } : []));
}

/** Without its mirror, an installer would quietly take a package of the same name from the public registry. */
const ROUTE_NAME = /proxy|index|registr|mirror|find_links|channel|repository/i;
/** Git refuses to start if one of these is missing. */
const GIT_SETTING = /^GIT_CONFIG_(KEY|VALUE)_\d+$/;

/** The environment of a command that a model wrote, or that runs a model's code. */
export function commandEnvironment(
  { shell, settings }: { shell: Variables; settings: Variables },
  passed: readonly string[] = [],
): Variables {
  const env = { ...shell };
  for (const { name, value } of credentialsIn(shell)) {
    const bare = value.replace(URL_LOGIN, "");
    const isUsable = bare !== value && partsOf(bare).length === 0;
    if (GIT_SETTING.test(name)) env[name] = isUsable ? bare : "";
    else if (isUsable && ROUTE_NAME.test(name)) env[name] = bare;
    else delete env[name];
  }
  const handed = passed
    .filter((name) => name !== SERVE_TOKEN && settings[name] !== undefined)
    .map((name) => [name, settings[name]]);
  return { ...withoutPrompts(env), ...Object.fromEntries(handed) };
}

const SIGN_IN_FAILURE =
  /\b40[137]\b|\bE40[137]\b|unauthori[sz]ed|authenticat|credential|not logged in|\bauth login\b|password|(api|access|auth)[ _-]?(key|token)/i;

/** Says which withheld variables a command may have lacked. Nothing, unless it or its failure points to one. */
export function withheldNote(
  settings: Variables,
  passed: readonly string[] = [],
  { command, failure = "" }: { command: string; failure?: string },
): string | undefined {
  const withheld = credentialsIn(settings).flatMap(({ name }) => (passed.includes(name) ? [] : name));
  const words = new Set(`${command} ${failure}`.split(/\W+/));
  const named = withheld.filter((name) => words.has(name));
  const suspects = SIGN_IN_FAILURE.test(failure) ? withheld.filter((name) => !SECRET_VARIABLES.includes(name)) : [];
  const names = named.length > 0 ? named : suspects;
  if (names.length === 0) return undefined;
  const flag = `--pass-env ${names.length === 1 ? names[0] : "NAME"}`;
  return `Credentials are withheld from commands: ${names.join(", ")}. If one is needed, the user can pass it with ${flag}.`;
}
