// Shows a set-up the user's registry settings, although the home folder is closed. Their logins stay outside the sandbox.

import { writeFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import { isWithinAny, type Variables } from "#engine";
import { cargoLogins, registryLogins, WITHHELD, withoutLogins } from "../../lib/system/packages/logins.js";
import { certificateFiles, settingsFiles } from "../../lib/system/packages/settings.js";
import { resolveLinks } from "../tools/files/links.js";
import type { ToolContext } from "../tools/tool.js";
import type { Command } from "./commands.js";
import { canMount } from "./confinement.js";
import type { Confinement, RunnerJob } from "./job.js";

/** The settings of the others are programs, or hold logins in forms that cannot all be told. */
const SHOWN = ["node", "python", "rust", "go", "ruby"] as const;

/** Yarn 2 and later ignore the usual variables, whose values are known only inside the sandbox. */
const WITH_YARN_PROXY = ["/bin/sh", "-c", 'YARN_HTTP_PROXY=$HTTP_PROXY YARN_HTTPS_PROXY=$HTTPS_PROXY exec "$@"', "sh"];

/** Adds to `confinement`. `shell` has the user's variables with their credentials. */
export function openRegistries(
  confinement: Confinement,
  command: Command,
  { argv, shell, locked }: { argv: string[]; shell: Variables; locked: string[] },
  context: ToolContext,
): Pick<RunnerJob, "argv" | "env" | "registries"> {
  const { closed = [], hosts } = confinement;
  const env: Record<string, string> = {};
  const certificates = certificateFiles(shell);
  const readable = [...certificates];
  for (const [index, { path, text, variable }] of SHOWN.flatMap((each) => settingsFiles(each, shell)).entries()) {
    const shown = withoutLogins(text);
    if (!isAbsolute(path) || isWithinAny(confinement.writable, resolveLinks(path))) continue;
    const source = resolveLinks(command.path(`settings-${index}`));
    writeFileSync(source, shown);
    if (canMount(context)) {
      const place = isWithinAny(closed, path) ? path : resolveLinks(path);
      confinement.mounts?.push({ path: place, source });
      confinement.hidden = confinement.hidden.filter((each) => resolveLinks(each) !== place);
    } else if (variable) {
      confinement.mounts?.push({ path: source, source });
      env[variable] = source;
    } else if (shown === text) readable.push(path);
  }
  confinement.readable?.push(...readable);

  const isAllowed = ({ hostname }: URL): boolean => hosts.some((host) => host.replace(/:\d+$/, "") === hostname);
  const logins = registryLogins(shell).filter(({ url }) => isAllowed(new URL(url)));
  for (const { variable } of cargoLogins(shell))
    Object.assign(env, { [variable]: WITHHELD, [variable.replace(/TOKEN$/, "CREDENTIAL_PROVIDER")]: "cargo:token" });
  return {
    argv: [...WITH_YARN_PROXY, ...argv],
    env,
    registries: logins.length > 0 ? { logins, locked, certificates } : undefined,
  };
}
