import { PROVIDERS, type Variables } from "../../../engine/models.js";

const OF_THE_SHELL = /^(PATH|HOME|USER|LOGNAME|TMPDIR|LANG|LC_\w+|TZ|VIRTUAL_ENV|SSH_AUTH_SOCK|(HTTPS?|NO)_PROXY)$/i;
const OF_SERVICES = Object.values(PROVIDERS)
  .flatMap(({ urlVariable, window }) => [urlVariable, typeof window === "object" && window.variable])
  .concat("OUTLAST_SEARXNG_URL");

/** What a schedule keeps of the shell that made it: where programs and services are, and never a password. */
export function recorded(shell: Variables): Variables {
  const keeps = ([name, value = ""]: [string, string | undefined]): boolean =>
    (OF_THE_SHELL.test(name) || OF_SERVICES.includes(name)) && !/:\/\/[^/]*@/.test(value);
  return Object.fromEntries(Object.entries(shell).filter(keeps));
}
