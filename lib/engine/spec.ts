import type { ServedHarness } from "./own-harness.js";
import type { ServingClient } from "./serving.js";
import type { Rates } from "./usage.js";

/** In characters. No model reads more than this at once. */
export const MAX_TASK_LENGTH = 2_000_000;

export const APPROVAL_MODES = ["ask", "auto", "off", "none"] as const;
export type ApprovalMode = (typeof APPROVAL_MODES)[number];

export const SANDBOX_MODES = ["auto", "os", "docker", "process"] as const;
export type SandboxMode = (typeof SANDBOX_MODES)[number];

export const COMPACTION_MODES = ["summary", "surgical"] as const;

export const EFFORTS = ["low", "medium", "high", "max"] as const;

/** How the model is asked to reply. Null, like absence, leaves it to the model. */
export interface ModelSettings {
  effort?: (typeof EFFORTS)[number] | null;
  temperature?: number | null;
  /** For each reply, thinking included. */
  max_output_tokens?: number | null;
}
export type SettingName = keyof ModelSettings;

/** A setting that one of a run's models cannot take, and so is not sent. */
export interface IgnoredSetting {
  model: string;
  setting: SettingName;
}

export const PII_MODES = ["off", "redact", "refuse"] as const;

/** How personal data that leaves the vault is handled. With `names`, a titled name counts as such. */
export interface VaultAccess {
  pii: (typeof PII_MODES)[number];
  names?: boolean;
}

/** Work that can be given to another model than the turn's, by `OUTLAST_MODEL_<JOB>`. */
export const JOBS = ["summary", "subagent"] as const;
type Job = (typeof JOBS)[number];

/** Jobs that other agents have and Outlast lacks, each with why. Naming a model for one is refused, not ignored. */
export const ABSENT_JOBS: ReadonlyMap<string, string> = new Map([
  ["oneshot", "a single question is a run like any other, which takes --model"],
  ["inline", "Outlast makes no inline edits in an editor"],
  ["completion", "it completes commands and paths without a model"],
  ["classify", "a sweep's answers are graded by --judge, and a scan's findings by --verify-model"],
]);

export function noSuchJob(job: string): string {
  return `Outlast has no ${job} job: ${ABSENT_JOBS.get(job)}. Its jobs are ${JOBS.join(" and ")}.`;
}

/** They cover a run and all under it. Null, like absence, is no cap. */
export interface Limits {
  max_steps?: number | null;
  max_tool_calls?: number | null;
  max_cost_usd?: number | null;
  max_wall_ms?: number | null;
  max_tokens?: number | null;
}

/** What prepares a new worktree for its tests. Only this command may reach `hosts`. */
export interface WorktreeSetup {
  command: string;
  hosts: string[];
  /** The lock files that no agent has changed, as git's `COMMIT:PATH`. A registry's login signs their downloads. */
  locks?: string[];
  /** The turn or pattern that runs it, before its first model call. */
  run?: string;
}

/** A folder made for a conversation: a fork's copy, or a git worktree of `repository` on `branch`. */
export interface Workspace {
  path: string;
  repository?: string;
  branch?: string;
  setup?: WorktreeSetup;
}

/** How a turn was asked to run. It is stored, so it gains only optional fields and never holds a key. */
export interface TurnSpec extends ModelSettings {
  model: string;
  ignored_settings?: IgnoredSetting[];
  /** The loop that drives `model`, in place of Outlast's own. A model that starts `harness/` names its own. */
  harness?: string;
  /** An agent that the user has defined in the harness's own settings. */
  harness_agent?: string;
  /** The folder that the user started the run from. */
  cwd: string;
  /** Real paths. Relative paths and commands start in the first. */
  roots: string[];
  workspace?: Workspace;
  /** The id of the `work` task that the run is, or is under. */
  task?: string;
  read_outside: boolean;
  /** Real paths that it may not see, such as those of an experiment's tests. */
  hidden?: string[];
  /** Its commands share no toolchain's cache with another run's. */
  own_caches?: true;
  approve: ApprovalMode;
  /** Nobody is there to approve, so what would be asked is refused. */
  unattended?: boolean;
  /** Nobody is there to answer, so `ask_user` is not offered. */
  no_questions?: boolean;
  /** Patterns for commands that need no approval. */
  allow: string[];
  sandbox: SandboxMode;
  hosts: string[];
  /** The names of the credentials that its commands are given. */
  pass_env?: string[];
  /** Whether the run may search and read the web. */
  web?: boolean;
  /** Who answers `web_search`. Without one, the tool is not offered. */
  search?: "gemini" | "searxng";
  /** The run keeps the pages that it reads, and has the memory tools. */
  vault?: VaultAccess;
  /** The name of the user's Python kernel, in which `run_python` then runs. */
  kernel?: string;
  /** There is an OpenAI key, so `generate_image` is offered. */
  images?: boolean;
  /** The run may load API specifications and call their operations, with the user's credentials. */
  apis?: boolean;
  /** The turn is a follow-up question about `run`. `agent` is the member of its fleet whose model answers. */
  about?: { run: string; agent?: string };
  limits: Limits;
  /** The model's window in tokens, where the user gave it. */
  context?: number;
  notify?: string;
  /** In a cluster: an extension on the machine that started it watches or guards its tools. */
  hooked?: boolean;
  /** Asks `begin` for a worker that serves only this tree. It is moved to the run, so that no copy of a spec has it. */
  own_worker?: true;
  /** In a cluster: the prices that the machine which started it had pinned or fetched, by model. */
  prices?: Record<string, Rates>;
  models?: Partial<Record<Job, string>>;
  /** Takes over when `model`'s provider stays down. */
  fallback_model?: string;
  compaction?: (typeof COMPACTION_MODES)[number];
  subagent_writes?: boolean;
  /** The run is given no tool that has an effect. */
  read_only?: boolean;
  /** Plan mode: its calls that have an effect are refused, as are those of the runs under it. */
  planning?: boolean;
  /** Of the tools that have an effect, the run is given only `run_shell`. */
  no_edits?: boolean;
  /** The run cannot ask for another folder. */
  fixed_roots?: boolean;
  /** Added to the system prompt. */
  instructions?: string;
  /** In place of the coding agent's system prompt. */
  system?: string;
  /** The only tools that the run is given. */
  tools?: string[];
  /** The only skills that it may read. */
  skills?: string[];
  /** The names of its MCP servers. How to reach them is in its environment. */
  mcp_servers?: string[];
  host?: ServingClient;
  /** The harnesses that it uses, of those that the starting script registered. */
  backends?: ServedHarness[];
  /** A child begins once fewer than `slots` of its earlier siblings in the same queue are running. */
  queue?: { name: string; slots: number };
}

export function modelFor(spec: TurnSpec, job: Job): string {
  return spec.models?.[job] ?? spec.model;
}

/** Whether `inner` can get nothing from the vault or an API that `outer` could not. */
export function reachesNoFurther({ vault: inner, apis }: TurnSpec, { vault: outer, apis: allowed }: TurnSpec): boolean {
  if (apis && !allowed) return false;
  if (!inner || !outer) return !inner;
  const strictness = ({ pii }: VaultAccess): number => PII_MODES.indexOf(pii);
  return strictness(inner) >= strictness(outer) && (!outer.names || Boolean(inner.names));
}
