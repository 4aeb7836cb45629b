import { UsageError, type Variables } from "#engine";
import { Fleets } from "../kinds/fleet/client/fleets.js";
import { Patterns } from "../kinds/pattern/client/patterns.js";
import type {
  Challenge,
  CheckResult,
  Debate,
  Refinement,
  Review,
  SecondOpinion,
  UntilResult,
} from "../kinds/pattern/model.js";
import { Scans } from "../kinds/scan/client/scans.js";
import { Notes } from "../kinds/schedule/client/notes.js";
import { Schedules } from "../kinds/schedule/client/schedules.js";
import { Sweeps } from "../kinds/sweep/client/sweeps.js";
import { Conversations } from "../kinds/turn/client/conversations.js";
import { Work } from "../kinds/work/client/work.js";
import { LibraryAgent } from "./agent/agent.js";
import { type ContextMessage, clearContext, contextAt, summarizeContext } from "./agent/context.js";
import { Memory } from "./agent/memory.js";
import {
  type AgentOptions,
  type CallOptions,
  checkOptions,
  runOptionsOf,
  type TurnOptions,
  type UntilOptions,
} from "./agent/options.js";
import { callPattern } from "./agent/patterns.js";
import { ResumableScript } from "./agent/script.js";
import { ask, carryOut, extract, type Schema, search, summarize, write } from "./agent/turns.js";
import { AgentWorktree, type WorktreeInfo } from "./agent/worktree.js";
import { Autostart } from "./autostart/index.js";
import { type Backend, type Registration, registerBackend } from "./backends.js";
import { Catalog } from "./catalog.js";
import { Changes } from "./changes.js";
import { Extensions } from "./extensions.js";
import { FollowUps } from "./follow-ups.js";
import { Inbox } from "./inbox.js";
import { Kernels } from "./kernels.js";
import { Records } from "./records.js";
import { Runs } from "./runs.js";
import { type Hosting, type Methods, serveRequests } from "./serve.js";
import type { Service } from "./service.js";
import { Session } from "./session.js";
import { Settings } from "./settings.js";
import { Skills } from "./skills.js";

export interface OutlastOptions extends AgentOptions {
  /** The folder that runs start from. By default, the process's. */
  cwd?: string;
  /** The variables that runs use, in place of all the process's. */
  env?: Variables;
  /** Receives progress and warnings, such as that Temporal is being installed. */
  onNotice?(text: string): void;
  /** Receives one line, such as a download's bar, to show in place of the last. An empty one ends it. `stop` gives up the wait. */
  onProgress?(line: string, stop?: () => void): void;
}

export interface ReviewOptions extends CallOptions {
  /** Its last answer goes along, labelled as unverified. */
  author?: Outlast;
  /** For the local diff: the commits since this branch was left are reviewed too. */
  base?: string;
}

export interface DebateOptions extends CallOptions {
  /** By default, 2. */
  rounds?: number;
  judge?: Outlast;
}

export interface ChallengeOptions extends DebateOptions {
  /** By default, the defender's last answer. */
  claim?: string;
}

const AGENT_OPTIONS = ["cwd", "env", "onNotice", "onProgress", "name", "resume", "worktree", "setup"];

/** Passes the original agent and the changed options from `withConfig` to the constructor. */
const copies = new WeakMap<OutlastOptions, { original: LibraryAgent; changed: OutlastOptions }>();

/** The entry point for programs and for every front end. It keeps no process alive. */
export class Outlast {
  readonly runs: Runs;
  readonly inbox: Inbox;
  readonly patterns: Patterns;
  readonly records: Records;
  readonly conversations: Conversations;
  readonly fleets: Fleets;
  readonly sweeps: Sweeps;
  readonly scans: Scans;
  readonly work: Work;
  readonly changes: Changes;
  readonly followUps: FollowUps;
  readonly schedules: Schedules;
  readonly notes: Notes;
  readonly kernels: Kernels;
  readonly skills: Skills;
  readonly extensions: Extensions;
  readonly catalog: Catalog;
  readonly settings: Settings;
  readonly service: Service;
  readonly autostart: Autostart;
  private readonly session: Session;
  private readonly options: OutlastOptions;
  private readonly agent: LibraryAgent;

  constructor(options: OutlastOptions = {}) {
    this.options = checkOptions(options, AGENT_OPTIONS);
    const {
      cwd = process.cwd(),
      env = process.env,
      onNotice = () => {},
      onProgress,
      name,
      resume,
      ...defaults
    } = this.options;
    const { original, changed = {} } = copies.get(options) ?? {};
    const isElsewhere = changed.cwd || changed.env || changed.onNotice || changed.onProgress;
    this.session = original && !isElsewhere ? original.session : new Session(cwd, env, onNotice, onProgress);
    this.service = this.session.service;
    this.autostart = new Autostart(this.session);
    this.inbox = new Inbox(this.session);
    this.records = new Records(this.session);
    this.conversations = new Conversations(this.session, runOptionsOf(defaults));
    this.fleets = new Fleets(this.session);
    this.changes = new Changes(this.session);
    this.followUps = new FollowUps(this.session);
    this.skills = new Skills(this.session);
    this.extensions = new Extensions(this.session);
    this.settings = new Settings(this.session, env);
    this.catalog = new Catalog(this.session);
    this.scans = new Scans(this.session, runOptionsOf(defaults));
    this.runs = new Runs(this.session, runOptionsOf(defaults));
    this.patterns = new Patterns(this.session, runOptionsOf(defaults));
    this.work = new Work(this.session, runOptionsOf(defaults));
    this.schedules = new Schedules(this.session, this.runs, { model: defaults.model });
    this.kernels = new Kernels(this.session);
    this.notes = new Notes(this.session);
    this.sweeps = new Sweeps(this.session, this.runs);

    const memory = original && changed.resume === undefined ? original.memory.copy() : Memory.of(resume);
    const script = name === original?.script?.name ? original?.script : name ? new ResumableScript(name) : undefined;
    const isNew = !original || changed.worktree !== undefined || this.session.cwd !== original.session.cwd;
    if ((original ? changed : defaults).setup !== undefined && !(isNew && defaults.worktree))
      throw new UsageError("The option setup prepares a new worktree, so it needs worktree: true.");
    const own = defaults.worktree
      ? new AgentWorktree({ setup: defaults.setup, resume: original ? changed.resume : resume })
      : undefined;
    const worktree = isNew ? own : original.worktree;
    this.agent = new LibraryAgent(this.session, this.runs, defaults, memory, script, worktree);
  }

  /** A copy with some options changed. It starts with this agent's context, and is independent from then on. */
  withConfig(options: OutlastOptions = {}): Outlast {
    const changed = checkOptions(options, AGENT_OPTIONS);
    const merged = { ...this.options, cwd: this.session.cwd, ...changed };
    copies.set(merged, { original: this.agent, changed });
    return new Outlast(merged);
  }

  /** Sends the prompt unchanged, and returns the answer. */
  ask(prompt: string, options: TurnOptions = {}): Promise<string> {
    return ask(this.agent, prompt, options);
  }

  /** Carries out the goal, and returns a report of the work. */
  do(goal: string, options: TurnOptions = {}): Promise<string> {
    return carryOut(this.agent, goal, options);
  }

  /** Writes a file, and returns its absolute path. Without `path`, it is a new Markdown file named for the task. */
  write(task: string, options: TurnOptions & { path?: string } = {}): Promise<string> {
    return write(this.agent, task, options);
  }

  /** Summarizes a text file, a PDF or an image. */
  summarize(file: string, options: CallOptions = {}): Promise<string> {
    return summarize(this.agent, file, options);
  }

  /** One finding a line, as `path:line`. */
  search(goal: string, options: CallOptions = {}): Promise<string> {
    return search(this.agent, goal, options);
  }

  /** An answer that the zod schema has accepted. */
  extract<T>(request: string, schema: Schema<T>, options: CallOptions & Pick<TurnOptions, "attach"> = {}): Promise<T> {
    return extract(this.agent, request, schema, options);
  }

  /** Whether a model finds the condition true. An unclear verdict is an error. */
  check(condition: string, options?: CallOptions & { evidence?: false }): Promise<boolean>;
  check(condition: string, options: CallOptions & { evidence: true }): Promise<CheckResult>;
  async check(condition: string, given: CallOptions & { evidence?: boolean } = {}): Promise<boolean | CheckResult> {
    const { evidence, ...options } = checkOptions(given, ["evidence"]);
    const result = await callPattern(this.agent, "check", condition, options);
    return evidence ? result : result.ok;
  }

  /** Whether the command exits with 0 within `timeout`, by default 10 minutes. No model is called. */
  async gate(command: string, options: CallOptions = {}): Promise<boolean> {
    return (await callPattern(this.agent, "gate", command, options)).ok;
  }

  /** Attempts the goal until the gate is green and the condition true. With neither, a model checks the goal. */
  until(goal: string, options: UntilOptions = {}): Promise<UntilResult> {
    return callPattern(this.agent, "until", goal, options);
  }

  /** This agent's answer and the other's, given at once. */
  async secondOpinion(other: Outlast, prompt: string, options: CallOptions = {}): Promise<SecondOpinion> {
    return callPattern(this.agent, "second_opinion", prompt, options, { other: Outlast.agentOf(other) });
  }

  /** Reviews all uncommitted changes. */
  review(options?: ReviewOptions): Promise<Review>;
  /** Reviews any text, which may name files. */
  review(subject: string | undefined, options?: ReviewOptions): Promise<Review>;
  async review(subject?: string | ReviewOptions, given: ReviewOptions = {}): Promise<Review> {
    if (typeof subject === "object") return this.review(undefined, subject);
    const { author, ...options } = checkOptions(given, ["author", "base"]);
    return callPattern(this.agent, "review", subject, options, { author: author && Outlast.agentOf(author) });
  }

  /** Attempts the goal until the critic approves, by default at most 3 times. */
  async refineWith(
    critic: Outlast,
    goal: string,
    options: CallOptions & { maxIter?: number } = {},
  ): Promise<Refinement> {
    return callPattern(this.agent, "refine", goal, options, { other: Outlast.agentOf(critic) });
  }

  /** Attacks the defender's claim, by default its last answer, for 2 rounds. Without a judge, this agent also rules. */
  async challenge(defender: Outlast, given: ChallengeOptions = {}): Promise<Challenge> {
    const { claim, judge, ...options } = checkOptions(given, ["claim", "judge", "rounds"]);
    const others = { other: Outlast.agentOf(defender), judge: judge && Outlast.agentOf(judge) };
    return callPattern(this.agent, "challenge", claim, options, others);
  }

  /** This agent speaks first, by default for 2 rounds. */
  async debate(opponent: Outlast, topic: string, given: DebateOptions = {}): Promise<Debate> {
    const { judge, ...options } = checkOptions(given, ["judge", "rounds"]);
    const others = { other: Outlast.agentOf(opponent), judge: judge && Outlast.agentOf(judge) };
    return callPattern(this.agent, "debate", topic, options, others);
  }

  /** Where an agent with `worktree: true` works, once its first call has begun. */
  async worktree(): Promise<WorktreeInfo | undefined> {
    await this.agent.memory.head;
    return this.agent.worktree?.info(this.session);
  }

  /** What the agent remembers, once the calls made so far have ended. */
  async context(): Promise<ContextMessage[]> {
    return contextAt(this.session, await this.agent.memory.head);
  }

  /** A summary of the context, which stays as it is. */
  contextSummarize(options: CallOptions = {}): Promise<string> {
    return summarizeContext(this.agent, "contextSummarize", options);
  }

  /** Replaces the whole context with a summary, and returns it. */
  contextCompact(options: CallOptions = {}): Promise<string> {
    return summarizeContext(this.agent, "contextCompact", options);
  }

  /** Forgets the context, and returns what it was. The runs stay in the journal. */
  contextClear(): Promise<ContextMessage[]> {
    return clearContext(this.agent);
  }

  /** The names of the models that `outlast models` lists and that hold `match`, in any case. */
  async models(match = ""): Promise<string[]> {
    if (typeof match !== "string") throw new UsageError("models takes a string.");
    const names = (await this.catalog.models()).map(({ name }) => name);
    return names.filter((name) => name.toLowerCase().includes(match.toLowerCase()));
  }

  /** The same, before there is an agent. */
  static models(match?: string): Promise<string[]> {
    return new Outlast().models(match);
  }

  /** Lets runs call `methods` in this process, which stays alive until the hosting is closed. */
  serve(name: string, methods: Methods): Promise<Hosting> {
    return serveRequests(this.session, name, methods);
  }

  /** Adds an agent loop of this process's own, for `harness: name` and a fleet's `name@client:MODEL`. Close it to exit. */
  registerBackend(name: string, backend: Backend): Promise<Registration> {
    return registerBackend(this.session, name, backend);
  }

  /** Closes the store, which copies share. Runs carry on. */
  close(): Promise<void> {
    return this.session.close();
  }

  private static agentOf(other: Outlast): LibraryAgent {
    if (other instanceof Outlast) return other.agent;
    throw new UsageError("The other agent must be an Outlast. Make one with withConfig({ model }).");
  }
}

/** The same as `first.debate(second, topic)`. */
export async function debate(first: Outlast, second: Outlast, topic: string, options?: DebateOptions): Promise<Debate> {
  if (!(first instanceof Outlast)) throw new UsageError("debate takes two agents, and then the topic.");
  return first.debate(second, topic, options);
}
