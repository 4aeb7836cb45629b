import type { PendingQuestion, Run, RunView, TurnSpec } from "#engine";
import { isActive, limitOptionsSchema, messageOf, OutlastError, oneLine } from "#engine";
import { hasMissed } from "../../kinds/pattern/client/until.js";
import { loadConfig } from "../../system/settings.js";
import { newRunId } from "../begin.js";
import type { Runs } from "../runs.js";
import type { Session } from "../session.js";
import { turnSpec } from "../spec.js";
import { type Head, Memory, turnAt } from "./memory.js";
import { asAgent, checkThinking } from "./named-agent.js";
import { type CallOptions, runOptionsOf, type TurnOptions, withOptionNames } from "./options.js";
import { ProgressLine } from "./progress.js";
import type { ResumableScript } from "./script.js";
import { grantSkills } from "./skills.js";
import type { AgentWorktree } from "./worktree.js";

const LIMITS = Object.keys(limitOptionsSchema.shape);
/** Options that do not affect a call's identity: they only observe it or limit it. */
const NON_IDENTIFYING = [...LIMITS, "title", "signal", "onUpdate", "onQuestion", "questions", "progress", "notify"];
const NOBODY_TO_ASK = "This call needs a person's approval, and a script is running with nobody to ask.";

/** A call's run did not complete, or its answer cannot be used. */
export class CallError extends OutlastError {
  override name = "CallError";

  constructor(
    message: string,
    readonly run: RunView,
  ) {
    super(message);
  }
}

/** A call of a library method, which is backed by one run. */
export interface Call<T> {
  method: string;
  subject: string;
  /** Its other arguments as written, such as a path and not the file's content, which later calls may change. */
  identity?: unknown;
  /** Whether it only reads the agent's context, or also adds to it. */
  context?: "reads" | "extends";
  /** Its verdict depends on the files, so a script does not reuse a stored one after they change. */
  judgesFiles?: boolean;
  /** Where it works, if not in the agent's own folders. */
  worktree?: AgentWorktree;
  /** `earlier` is this call's last run, whose answer could not be used. */
  begin(start: { id: string; options: TurnOptions; after: Run | undefined; earlier?: Run }): Promise<unknown>;
  /** Converts a finished run to the call's value. Throws a `CallError` if the answer is unusable. */
  read(run: RunView): T | Promise<T>;
  /** The context's last turn after this call. By default, the run itself. */
  lastTurn?(run: RunView): Promise<string | undefined>;
}

/** Implements the methods of `Outlast`: gives a call an id, queues it, and starts, follows or finds its run. */
export class LibraryAgent {
  constructor(
    readonly session: Session,
    private readonly runs: Runs,
    readonly defaults: CallOptions,
    readonly memory: Memory,
    readonly script: ResumableScript | undefined,
    readonly worktree: AgentWorktree | undefined,
  ) {}

  /** What distinguishes this agent's calls from another agent's. */
  identity(options: CallOptions = this.defaults, { contextId } = this.memory): unknown {
    const identifying = Object.entries(options).filter(([key]) => !NON_IDENTIFYING.includes(key));
    return [this.session.cwd, contextId, Object.fromEntries(identifying)];
  }

  /** A script has nobody to ask, so calls are approved unless the options or `config.toml` say otherwise. */
  async specOf(options: CallOptions): Promise<TurnSpec> {
    const { session } = this;
    const grant = options.skills && (await grantSkills(session, options.skills, options.roots));
    const fallbacks = { approve: this.approval(options), questions: options.onQuestion !== undefined };
    const chosen = { ...fallbacks, ...runOptionsOf(options) };
    if (options.thinking !== undefined)
      checkThinking((await turnSpec(session, { ...chosen, effort: "auto" })).model, options.thinking);
    return asAgent({ ...(await turnSpec(session, chosen)), ...grant }, options.agent);
  }

  /** Nothing is awaited before the call has its id and is queued, so both follow the caller's order. */
  async perform<T>(call: Call<T>, overrides: TurnOptions): Promise<T> {
    const options = { ...this.defaults, ...overrides };
    options.signal?.throwIfAborted();
    const memory = options.resume === undefined ? this.memory : Memory.of(options.resume);
    const context = options.memory === false && options.resume === undefined ? undefined : call.context;
    const { script, session } = this;
    const named = (...context: unknown[]): string =>
      script?.idOf([call.method, call.subject, call.identity, ...context]) ?? newRunId();
    const names = {
      id: named(this.identity(options, memory)),
      call: named(this.identity(options, Memory.of()), "alone"),
    };

    const work = async (earlier?: Promise<Head>): Promise<{ head: Head; value: T }> => {
      const head = await unlessAborted(earlier, options.signal);
      const progress = options.progress === false ? undefined : ProgressLine.start(call.method, call.subject);
      try {
        const store = await session.store();
        const id = (await script?.locate(store, session.cwd, names)) ?? names.id;
        const { run, value } = await this.answer(id, { call, options, head, progress });
        await script?.recordReturn(store, run.id, { ...names, id });
        progress?.end(run.passed !== false, run.answer || "done");
        const turn = call.lastTurn ? await call.lastTurn(run) : run.id;
        return { head: turn ? { turn } : head, value };
      } catch (error) {
        progress?.end(false, messageOf(error));
        throw error;
      }
    };
    return context === "extends" ? memory.extend(names.id, work) : (await work(context && memory.head)).value;
  }

  /** A failed call is retried, unless the script continued after it: then it must fail as it did before. */
  private async answer<T>(id: string, making: CallState<T>, nth = 1): Promise<{ run: RunView; value: T }> {
    const { call, options, head } = making;
    const store = await this.session.store();
    const { runs } = store;
    const name = (n: number): string => (n === 1 ? id : `${id}.${n}`);
    const stored = await runs.find(name(nth));
    if (stored) call.worktree?.adopt(stored);
    const hasResult = stored && (stored.status === "completed" || hasMissed(stored));
    const isOutdated = hasResult && call.judgesFiles && (await this.script?.isOutdated(store, stored));
    if (isOutdated || (stored && (await runs.find(name(nth + 1))))) return this.answer(id, making, nth + 1);
    const mayRetry = async (): Promise<boolean> =>
      stored !== undefined && !isActive(stored) && !(await this.script?.continuedAfter(runs, stored));

    if (!stored) {
      const earlier = nth > 1 ? await runs.get(name(nth - 1)) : undefined;
      const after = await turnAt(this.session, head);
      await call.begin({ id: name(nth), options, after, earlier }).catch((error: unknown) => {
        if (!(error instanceof OutlastError)) throw error;
        // An error that nothing catches is printed by its stack.
        const message = withOptionNames(error.message);
        throw Object.assign(error, { stack: error.stack?.replace(error.message, () => message), message });
      });
    } else if (!hasResult && (await mayRetry())) {
      const limits = Object.entries(options).filter(([key]) => LIMITS.includes(key));
      await this.runs.resume(stored.id, Object.fromEntries(limits));
    }

    const run = await this.follow(name(nth), making);
    if (this.script && nth > 1 && run.passed !== (await this.runs.get(id)).passed) this.script.hasDiverged = true;
    if (run.status !== "completed" && !(run.status === "failed" && run.passed === false))
      throw new CallError(`${call.method} did not complete (run ${run.id}, ${run.status}). ${run.cause}`, run);
    try {
      return { run, value: await call.read(run) };
    } catch (error) {
      const isRetried = error instanceof CallError && stored?.status === "completed" && (await mayRetry());
      if (!isRetried) throw error;
      return this.answer(id, making, nth + 1);
    }
  }

  /** Follows the run until it halts. An abort, or a listener that throws, stops the run. */
  private async follow<T>(id: string, { call, options, progress }: CallState<T>): Promise<RunView> {
    const { onUpdate } = options;
    const failure = new AbortController();
    const signal = AbortSignal.any([failure.signal, ...(options.signal ? [options.signal] : [])]);
    const wanted = onUpdate ? { tree: true } : { after: Number.MAX_SAFE_INTEGER };
    const unanswered = new AbortController();
    let asked: string | undefined;
    try {
      for await (const update of this.runs.follow(id, {
        ...wanted,
        signal: AbortSignal.any([signal, unanswered.signal]),
      })) {
        try {
          onUpdate?.(update);
        } catch (error) {
          failure.abort(error);
        }
        const [pending] = update.run.status === "waiting" ? update.run.pending_approvals : [];
        const [question] = update.run.status === "waiting" ? update.run.pending_questions : [];
        const awaited = question ? `answer ${id} ${question.call} TEXT` : pending && `approve ${id} ${pending.call}`;
        if (progress) progress.doing = awaited ? `waits for \`outlast ${awaited}\`` : call.subject;
        // Not awaited, so that an abort, or an answer from another client, is still noticed.
        if (question && question.call !== asked)
          this.askQuestion(update.run, question, { options, progress }).catch((error: unknown) =>
            unanswered.abort(error),
          );
        asked = question?.call ?? asked;
        if (pending && this.approval(options) !== "ask")
          await this.runs
            .deny(id, { call: pending.call, note: NOBODY_TO_ASK, unattended: true })
            .catch(ignoreIfAnswered);
      }
      failure.signal.throwIfAborted();
    } catch (error) {
      if (!signal.aborted) throw unanswered.signal.reason ?? error;
      await this.runs.stop(id);
      throw signal.reason;
    }
    return this.runs.get(id);
  }

  /** Throws, and leaves the run waiting, if the script has no way to answer and did not choose to wait. */
  private async askQuestion(
    run: RunView,
    pending: PendingQuestion,
    { options, progress }: Pick<CallState<unknown>, "options" | "progress">,
  ): Promise<void> {
    const waits = `Run ${run.id} waits for \`outlast answer ${run.id} ${pending.call} TEXT\`. It asks: ${oneLine(pending.question, 500)}`;
    if (!options.onQuestion && !options.questions) throw new CallError(waits, run);
    try {
      progress?.hold(true);
      const text = await options.onQuestion?.(pending);
      if (text === undefined) this.session.notice(waits);
      else await this.runs.answer(run.id, text, { call: pending.call });
    } catch (error) {
      const now = await this.runs.get(run.id);
      if (now.pending_questions.some(({ call }) => call === pending.call))
        throw new CallError(`onQuestion gave no answer (${messageOf(error)}). ${waits}`, now);
    } finally {
      progress?.hold(false);
    }
  }

  private approval({ approve }: CallOptions): TurnSpec["approve"] {
    return approve ?? loadConfig(this.session.home).approve ?? "auto";
  }
}

interface CallState<T> {
  call: Call<T>;
  options: TurnOptions;
  head: Head;
  progress: ProgressLine | undefined;
}

function ignoreIfAnswered(error: unknown): void {
  if (!(error instanceof OutlastError)) throw error;
}

function unlessAborted<T>(awaited: Promise<T> | undefined, shared: AbortSignal | undefined): Promise<T | undefined> {
  // A derived signal, because Node warns of a leak when more than ten calls listen to the same one.
  const signal = AbortSignal.any(shared ? [shared] : []);
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    Promise.resolve(awaited)
      .then(resolve)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}
