// The variables that may outlast a run's private environment: where programs and services are, and never a password.
import { PROVIDERS, type Variables } from "#engine";

const OF_THE_SHELL = /^(PATH|HOME|USER|LOGNAME|TMPDIR|LANG|LC_\w+|TZ|VIRTUAL_ENV|SSH_AUTH_SOCK|(HTTPS?|NO)_PROXY)$/i;
/** A proxy's address may have no scheme. */
const HAS_LOGIN = /(:\/\/|^[^/]*:)[^/]*@/;
const OF_SERVICES = Object.values(PROVIDERS)
  .flatMap(({ urlVariable, window }) => [urlVariable, typeof window === "object" && window.variable])
  .concat(
    "OUTLAST_SEARXNG_URL",
    "NODE_EXTRA_CA_CERTS",
    "OUTLAST_LLAMA_BIN",
    "HF_ENDPOINT",
    "CODEX_HOME",
    "COPILOT_HOME",
  );
const HUGGING_FACE = { keyVariable: "HF_TOKEN", urlVariable: "HF_ENDPOINT" };

/** What a schedule or a run keeps of the shell that made it. */
export function variablesToKeep(shell: Variables): Variables {
  const keeps = ([name, value = ""]: [string, string | undefined]): boolean =>
    (OF_THE_SHELL.test(name) || OF_SERVICES.includes(name)) && !HAS_LOGIN.test(value);
  return Object.fromEntries(Object.entries(shell).filter(keeps));
}

/** `shell`, with the programs and services of another. A key is dropped if its provider's address would differ. */
export function withKeptVariables(shell: Variables, kept: Variables): Variables {
  const own = variablesToKeep(shell);
  const variables = { ...Object.fromEntries(Object.entries(shell).filter(([name]) => !(name in own))), ...kept };
  for (const { keyVariable, urlVariable } of [...Object.values(PROVIDERS), HUGGING_FACE])
    if (keyVariable && urlVariable && variables[urlVariable] !== shell[urlVariable]) delete variables[keyVariable];
  return variables;
}
