import type {
  Access,
  Fields,
  ModelSettings,
  HarnessReport as OwnReport,
  ProviderError,
  Redactor,
  Reply,
  ToolSchema,
  Variables,
} from "#engine";
import type { CommandOutcome } from "../../lib/system/command-files.js";
import type { Environment } from "../../lib/system/handover.js";
import type { Home } from "../../lib/system/home.js";
import type { ModelRequest } from "../providers/provider.js";
import type { Sent } from "../runtime/model-calls.js";
import type { Command } from "../sandbox/commands.js";

/** Another maker's agent loop. Loading its file must be cheap, so it imports any SDK within `run`. */
export interface Harness {
  name: string;
  summary: string;
  /** For each `backend` of `name@backend:id`, the model's name as Outlast stores it. `--harness` takes the first. */
  backends: Record<string, (id: string) => string>;
  /** The command that installs it. */
  install: string | ((variables: Variables) => string);
  access: readonly Access[];
  /** Whether it reports usage after each model call, so that a cap can end it in mid-turn. */
  metered: boolean;
  /** Whether `run` can be called again for the same launch, and then repeats all its reports without acting again. */
  reattaches: boolean;
  /** Its name for `--effort max`, if it has an option for effort and finds its own model. */
  topEffort?: string;
  /** Whether users can define agents in it, of which a turn may name one. */
  hasAgents?: boolean;
  isInstalled(variables: Variables): boolean | Promise<boolean>;
  /** Drives the loop to its end. What it throws fails the run, except that a `ProviderError` is waited out. */
  run(turn: HarnessTurn): Promise<void>;
}

export interface HarnessTurn {
  /** As `backends` named it. */
  model: string;
  settings: ModelSettings;
  /** One that the user has defined in the harness. */
  agent?: string;
  /** Empty where the harness's own system prompt is enough. */
  system: string;
  /** Includes the whole conversation so far. */
  prompt: string;
  access: Access;
  /** The first is the working folder of the harness's own tools. */
  roots: readonly string[];
  /** False if the user asked for no sandbox. Otherwise a harness that has its own sandbox uses it. */
  confined: boolean;
  environment: Environment;
  /** The names of the credentials that its commands may have. */
  passEnv?: readonly string[];
  redact: Redactor;
  home: Home;
  /** With `lent` access, the only tools that its model may be given. */
  tools: readonly ToolSchema[];
  /** Makes a call to one of `tools`, arguments unchanged. Once the turn is over it rejects, and no model call may follow. */
  call(name: string, args: Fields): Promise<{ text: string; error: boolean }>;
  report(report: LoopReport): Promise<void>;
  /** For a loop that reaches its model through Outlast. A call that gives no reply is counted, and needs no report. */
  callModel(request: ModelRequest): Promise<Reply & Sent>;
  /** Reserved for this launch, for a harness that runs as a process. */
  command: Command;
  /** Return now. Unless `stop` has fired too, another attempt will reattach, so leave the process running. */
  signal: AbortSignal;
  /** The turn was finished by a tool, dropped, stopped or hit a limit. Report any remaining usage, and return. */
  stop: AbortSignal;
}

export type LoopReport =
  | OwnReport
  /** The model has begun a reply, whose usage will follow. */
  | { type: "replying" }
  /** A model call has failed, and the loop will make it again by itself. `delay_ms` is 0 if it does not say when. */
  | { type: "retrying"; error: ProviderError; delay_ms: number }
  /** The CLI will report a `total` if it exits normally. That covers the calls that Outlast has no price for. */
  | { type: "total_follows" }
  | { type: "total"; cost_usd: number };

/** The loop died with the machine or the worker, and what it did last is unknown. */
export class LoopInterrupted extends Error {
  override name = "LoopInterrupted";
}

/** Throws unless a loop's process succeeded. `failure` is one that it reported, and `output` what else it printed. */
export function requireSuccess(outcome: CommandOutcome, output: string, failure?: Error): void {
  if (outcome.how === "unstarted") throw new Error(outcome.cause);
  // SIGKILL and SIGTERM, which is how a shutdown of the machine ends it.
  if (outcome.how !== "exited" || outcome.code === 128 + 9 || outcome.code === 128 + 15) throw new LoopInterrupted();
  if (failure) throw failure;
  if (outcome.code !== 0) throw new Error(`It ended with status ${outcome.code}. ${output.trim().slice(-500)}`);
}

/** The text of a message or a result, which is a string or a list of blocks. */
export function contentText(content: string | Array<{ text?: string }> | null | undefined): string {
  return typeof content === "string" ? content : (content ?? []).flatMap(({ text }) => text ?? []).join("\n");
}
