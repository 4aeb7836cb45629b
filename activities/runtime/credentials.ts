// Searching an environment for credentials takes longer than most tools do, and gives the same result at every step.

import { LRUCache } from "lru-cache";
import { commandEnvironment, type Redactor, redactor, type TurnSpec, type Variables } from "#engine";
import type { Environment } from "../../lib/system/handover.js";
import { withProjectCredentials } from "../../lib/system/project-credentials.js";

export interface CredentialGuards {
  redact: Redactor;
  /** What the run's commands inherit. */
  commandEnv: Readonly<Variables>;
}

const kept = new LRUCache<string, CredentialGuards>({ max: 32 });

export function guardsFor(environment: Environment, { roots, pass_env }: TurnSpec): CredentialGuards {
  const variables = withProjectCredentials(environment.settings, roots);
  const key = JSON.stringify([variables, environment.shell, pass_env]);
  const guards = kept.get(key) ?? {
    redact: redactor(variables, pass_env),
    commandEnv: commandEnvironment(environment, pass_env),
  };
  kept.set(key, guards);
  return guards;
}
