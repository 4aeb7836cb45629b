import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { HarnessAction, NextParams, Run, ServedStep, StartParams } from "#engine";
import { callSchema, harnessSchema, hasEnded, messageOf, parseArgument, reportSchema, UsageError } from "#engine";
import { HARNESSES } from "../../activities/harnesses/index.js";
import type { ExtensionHarness, ForeignTurn } from "../extensions/api.js";
import { type Asker, serveRequests } from "./serve.js";
import type { Session } from "./session.js";

export interface BackendContext {
  run: string;
  cwd: string;
  roots: readonly string[];
  /** The turn is over. */
  signal: AbortSignal;
}

/** An agent loop in the caller's own process. */
export interface Backend extends Pick<ExtensionHarness, "access" | "metered"> {
  summary?: string;
  /** A string that it returns is the answer. */
  run(turn: ForeignTurn, context: BackendContext): unknown;
}

export interface Registration {
  /** Ends its running turns, and lets the process exit. */
  close(): Promise<void>;
}

export async function registerBackend(session: Session, name: string, backend: Backend): Promise<Registration> {
  // Its methods may be a class's.
  const { summary = "A backend that a script registered.", access, metered, run } = backend ?? {};
  const { run: _, ...described } = parseArgument("registerBackend", harnessSchema, {
    name,
    summary,
    access,
    metered,
    run,
  });
  if (session.backends.has(name) || HARNESSES.some((known) => known.name === name))
    throw new UsageError(`A harness is already named ${name}.`);
  // The same script, started again, serves the turns that waited for it.
  const host = `the backend ${name} in ${session.cwd}`;
  session.backends.set(name, { ...described, host });

  const loops = new Map<string, Loop>();
  const closed = new AbortController();
  const launchServer = await serveRequests(session, `${host} (${randomUUID()})`, {
    next: async (params: NextParams, { signal }: Asker) => loops.get(params.launch)?.next(params, signal) ?? null,
  });
  const startServer = await serveRequests(session, host, {
    async start({ launch, turn }: StartParams, { run }: Asker) {
      const { runs, changes } = await session.store();
      const { cwd, roots } = (await runs.get(run)).spec;
      const loop = new Loop((own, signal) => backend.run({ ...turn, ...own }, { run, cwd, roots, signal }));
      loops.set(launch, loop);
      // The store says when the launch is over, so that the loop ends also when no worker is alive to tell it.
      const isOver = (now: Run) => now.launch?.command !== launch || hasEnded(now) || now.stopping || undefined;
      const end = (): void => void (loops.delete(launch) && loop.end());
      changes
        .waitFor(() => runs.get(run).then(isOver), { signal: closed.signal, debounceMs: () => 100 })
        .then(end, end);
      return launchServer.host.name;
    },
  });
  const registration: Registration = {
    async close() {
      if (!session.dependents.delete(registration)) return;
      session.backends.delete(name);
      await Promise.all([startServer.close(), launchServer.close()]);
      closed.abort();
    },
  };
  session.dependents.add(registration);
  return registration;
}

/** One launch. It keeps all its steps, so that a worker can replay them after a crash. */
class Loop {
  private readonly steps: ServedStep[] = [];
  private readonly events = new EventEmitter().setMaxListeners(0);
  private readonly over = new AbortController();

  constructor(run: (own: Pick<ForeignTurn, "call" | "report">, signal: AbortSignal) => unknown) {
    const own: Pick<ForeignTurn, "call" | "report"> = {
      call: async (name, args = {}) => this.ask(parseArgument("call", callSchema, { name, args })),
      report: async (report) => this.ask({ report: parseArgument("report", reportSchema, report) }),
    };
    Promise.resolve()
      .then(() => run(own, this.over.signal))
      .then(
        (answer) => this.add({ answer: typeof answer === "string" ? answer : "" }),
        (error: unknown) => this.add({ failure: messageOf(error) }),
      );
  }

  async next({ nth, result }: NextParams, signal: AbortSignal): Promise<ServedStep | undefined> {
    this.events.emit(`done ${nth - 1}`, result);
    if (nth >= this.steps.length) await once(this.events, "step", { signal });
    return this.steps[nth];
  }

  end(): void {
    this.over.abort(new Error("The turn is over."));
  }

  private add(step: ServedStep): void {
    this.steps.push(step);
    this.events.emit("step");
  }

  private async ask<Result>(action: HarnessAction): Promise<Result> {
    const done = once(this.events, `done ${this.steps.length}`, { signal: this.over.signal });
    this.add({ action });
    // A report that was not awaited must not bring the caller's process down.
    const [result] = await done.catch(() => ("report" in action ? [] : Promise.reject(this.over.signal.reason)));
    return result as Result;
  }
}
