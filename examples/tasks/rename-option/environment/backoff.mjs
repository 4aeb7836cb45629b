import { DEFAULTS } from "./options.mjs";

/** How long to sleep before each retry. */
export function waitTimes(options) {
  const { tries, wait } = { ...DEFAULTS, ...options };
  return Array.from({ length: tries - 1 }, (_, retry) => wait * 2 ** retry);
}
