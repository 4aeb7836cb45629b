import type { Variables } from "#engine";
import type { RegistryLogin } from "../../lib/system/packages/logins.js";
import type { Standby } from "../runtime/snapshot.js";

/** In the folder of a run's commands, where no confined command can read it. */
export const RUNNER_RECORD = "runner.json";

export interface RunnerRecord {
  socket: string;
  /** A job must bring it, so that reaching the socket is not enough to give one. */
  token: string;
  build: string;
}

export interface RunnerRequest {
  /** Of the command's folder. */
  name: string;
  /** Without one, the runner only gets ready for a confined command. */
  job?: RunnerJob;
  token?: string;
}

export type RunnerReply = { claimed: true } | { failure: string };

/** What a runner is asked to do. It travels over a socket, so neither the environment nor the input touches the disk. */
export interface RunnerJob {
  argv: string[];
  cwd: string;
  env: Variables;
  /** The user's proxies with their logins, which the sandbox's own proxy needs and the command must not see. */
  proxies?: Variables;
  registries?: Registries;
  /** Without it, standard input is empty. */
  stdin?: string;
  /** Without it, the command runs until it ends or is stopped. */
  timeoutMs?: number;
  /** Between SIGTERM and SIGKILL. With 0, it is sent only the second. */
  graceMs?: number;
  /** How long after it the runner waits for another job. */
  idleMs?: number;
  /** It starts commands in process groups of their own, which are ended with it. */
  spawnsGroups?: boolean;
  /** Without it, the command can do whatever the user can. */
  confinement?: Confinement;
  /** Runs it in a container that holds only what `confinement` opens. With no confinement, resources are limited. */
  engine?: DockerEngine;
  standby?: Standby;
}

/** The private registries of a set-up. The sandbox's proxy signs in to them, so the command needs no login. */
export interface Registries {
  logins: RegistryLogin[];
  /** The addresses in the lock files that no agent has changed. */
  locked: string[];
  /** Files of the authorities that the user trusts, besides the system's. */
  certificates: string[];
}

export interface DockerEngine {
  /** As `DOCKER_HOST` spells it. */
  host: string;
  image: string;
}

/** Real paths. What is not listed can be read and not written. */
export interface Confinement {
  writable: string[];
  /** Exceptions within `writable`. */
  readOnly: string[];
  /** What would be read-only if it existed. It is removed if the command creates it. */
  absent: string[];
  hidden: string[];
  /** Folders of which only what is listed here can be seen. */
  closed?: string[];
  /** The home folder, if it is closed. On Linux the command can write there, and what it writes is discarded. */
  home?: string;
  /** Exceptions within `closed`, but never within `hidden`. They may be spelled with links. */
  readable?: string[];
  mounts?: Mount[];
  /** The runner syncs each before the command and after it. */
  refs?: PrivateRefs[];
  /** The git directories that the command can write in, and the run's folder for copies of them. */
  repositories?: { dirs: string[]; copies: string };
  hosts: string[];
  /** On Linux it shares no network with the run's other commands, and has no proxy. */
  alone?: boolean;
  /** The run's temporary folder. On Linux it is /tmp, with those folders of the machine's that hold the `shown` paths. */
  temp?: { folder: string; shown: string[] };
  /** The socket files in the roots, whoever bound them. */
  sockets?: string[];
}

/** The command finds `source` at `path`, also inside a hidden folder. */
export interface Mount {
  path: string;
  source: string;
  writes?: boolean;
}

/** A run's worktree, whose commands get a copy of the refs. */
export interface PrivateRefs {
  /** The repository's git directory, and the worktree's own. */
  common: string;
  own: string;
  branch?: string;
  /** The command is Outlast's own fetch or push, so the remotes' branches are written back too. */
  fetches?: boolean;
  /** The PATH on which to find git. */
  PATH: string;
}
