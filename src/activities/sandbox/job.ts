import type { Variables } from "../../core/models.js";

export { type Ending, FILES, type Outcome } from "../../store/command-files.js";

/** What a runner is asked to do. It travels over a pipe, so neither the environment nor the input touches the disk. */
export interface Job {
  argv: string[];
  cwd: string;
  env: Variables;
  /** Without it, standard input is empty. */
  stdin?: string;
  /** Without it, the command runs until it ends or is stopped. */
  timeoutMs?: number;
  /** Between SIGTERM and SIGKILL. With 0, it is sent only the second. */
  graceMs?: number;
  /** It starts commands in process groups of their own, which are ended with it. */
  spawnsGroups?: boolean;
  /** Without it, the command can do whatever the user can. */
  confinement?: Confinement;
  /** With it, the command runs in a container, which holds only what `confinement` opens. With none, it is capped. */
  engine?: Engine;
}

export interface Engine {
  /** As `DOCKER_HOST` spells it. */
  host: string;
  image: string;
}

/** The sandbox reads a path that holds one of these as a pattern, and has no escape for them. */
export const WILDCARD = /[*?[\]]/;

/** Real paths. What is not listed can be read and not written. */
export interface Confinement {
  writable: string[];
  /** Exceptions within `writable`. */
  readOnly: string[];
  /** What would be read-only if it existed. It is removed if the command makes it. */
  absent: string[];
  hidden: string[];
  hosts: string[];
}
