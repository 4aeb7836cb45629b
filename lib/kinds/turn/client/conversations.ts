import type { Briefing, Journaled, Run, RunOptions, RunView, Todo, TurnSpec } from "#engine";
import {
  given,
  groupBy,
  harnessWithOwnTools,
  hasEnded,
  isActive,
  isRoot,
  OPEN,
  OutlastError,
  parseOptions,
  runOptionsSchema,
  UsageError,
  withItem,
} from "#engine";
import { begin, lastTurn, type NewRun, newRunId, nextTurn } from "../../../client/begin.js";
import { checkHarness } from "../../../client/harnesses.js";
import { isNewest, resolveRun, view } from "../../../client/resolve.js";
import { mcpServersFor, type Session } from "../../../client/session.js";
import { checkSandbox, realFolder, turnSpec } from "../../../client/spec.js";
import { beginInWorkspace } from "../../../client/worktree.js";
import { loadConfig } from "../../../system/settings.js";
import { TURN } from "../kind.js";
import { planningMessage } from "../planning.js";

const MAX_TURNS = 300;
const MAX_PROMPTS = 50;

export interface ConversationOptions extends RunOptions {
  /** Plan mode: the agent reads and answers with a plan. It can be left within the conversation, as `readOnly` cannot. */
  planning?: boolean;
}

/** What a front end needs that holds a conversation open. `name` is any of its turns. None of it needs the service. */
export class Conversations {
  constructor(
    private readonly session: Session,
    private readonly defaults: RunOptions,
  ) {}

  /** The latest conversations from this folder, newest first, each as its turns, newest first. */
  async list(): Promise<RunView[][]> {
    const store = await this.session.store();
    const runs = await store.runs.list({ cwd: this.session.cwd, limit: MAX_TURNS, asides: false, beats: false });
    const turns: RunView[] = [];
    for (const run of runs) if (run.kind === "turn") turns.push(await view(store, run));
    return [...groupBy(turns, ({ conversation }) => conversation).values()];
  }

  /** The events of all its turns, after those of the conversation that it was forked from. `last` passes over fleets. */
  async *history(name: string): AsyncGenerator<Journaled> {
    const newest = isNewest(name) ? (await this.list())[0]?.[0] : undefined;
    const { id } = await conversationOf(this.session, newest?.id ?? name);
    yield* (await this.session.store()).journal.history({ run: id });
  }

  /** What a turn with these options would run under. It throws what `runs.start` would, but starts and fetches nothing. */
  async settings(options: ConversationOptions): Promise<TurnSpec> {
    const earlier = options.resume === undefined ? undefined : await conversationOf(this.session, options.resume);
    const spec = await nextSpec(this.session, this.defaults, options, earlier);
    return earlier?.spec.workspace && !options.roots ? { ...spec, roots: earlier.spec.roots } : spec;
  }

  /** The members that `config.toml` gives a fleet which names none. */
  savedFleet(): string | undefined {
    return loadConfig(this.session.home).fleet?.fleet;
  }

  /** What the user said in the latest turns from this folder, oldest first. */
  async prompts(): Promise<string[]> {
    const { runs, journal } = await this.session.store();
    const texts: string[] = [];
    for (const { id } of await runs.list({ cwd: this.session.cwd, limit: MAX_PROMPTS, beats: false })) {
      const messages = await journal.all(id, "message");
      texts.unshift(...messages.filter(({ from }) => from === "user").map(({ text }) => text));
    }
    return texts;
  }

  /** The tools that its last turn was offered, once that has called a model. */
  async tools(name: string): Promise<Briefing["on_demand"]> {
    const { briefed } = await conversationOf(this.session, name);
    const stored = briefed && (await (await this.session.store()).blobs.get(briefed.briefing));
    if (!stored) return undefined;
    const { tools, on_demand = [] } = JSON.parse(stored.toString()) as Briefing;
    return [...tools, ...on_demand];
  }

  /** Changes an item of its plan, and tells the agent. */
  async markTodo(name: string, id: string, status: Todo["status"]): Promise<void> {
    const last = await conversationOf(this.session, name);
    await (await this.session.store()).journal.decide(last.id, ({ plan }) => {
      if (!plan) throw new OutlastError("This conversation has no plan.");
      const item = plan.items.find((todo) => todo.id === id);
      if (!item) throw new UsageError(`The plan has no item ${id}. Its items are 1 to ${plan.items.length}.`);
      return [
        { type: "planned", plan: withItem(plan, { ...item, status }) },
        { type: "message", from: "outlast", text: `The user marked item ${id} of the plan as ${status}.` },
      ];
    });
  }

  /** Turns plan mode on or off for all of it that can still act, from the next call. */
  async setPlanning(name: string, planning: boolean): Promise<void> {
    const store = await this.session.store();
    const last = await conversationOf(this.session, name);
    const configured = { type: "configured", changes: { planning } } as const;
    const isWoken = await store.journal.transact(async (writer) => {
      const changed: Run[] = [];
      for (const turn of await writer.runs.turns(last.conversation)) {
        const below = await writer.runs.below(turn.id, OPEN);
        const own = turn.id === last.id && turn.status !== "completed" ? [turn] : [];
        changed.push(...[...own, ...below].filter(({ spec }) => Boolean(spec.planning) !== planning));
      }
      const launched = changed.find((run) => isActive(run) && harnessWithOwnTools(run.spec));
      if (launched)
        throw new OutlastError(
          `${harnessWithOwnTools(launched.spec)} keeps the rights that it began with. Stop ${launched.id} first.`,
        );
      for (const { id } of changed) {
        const told = id === last.id ? planningMessage(!planning, planning) : [];
        await writer.append(await writer.runs.get(id), configured, ...told);
      }
      return changed.some(isActive);
    });
    if (isWoken) await this.session.service.start();
  }

  /** Opens another folder to a turn that has not ended, and tells the agent. */
  async addRoot(name: string, path: string): Promise<void> {
    const root = realFolder(this.session.cwd, path);
    const { id } = await resolveRun(this.session, name);
    const text = `The user opened ${root} for reading and writing.`;
    await (await this.session.store()).journal.decide(id, (run) => {
      if (hasEnded(run) || run.spec.roots.includes(root)) return [];
      return [
        { type: "granted", root },
        { type: "message", from: "outlast", text },
      ];
    });
  }
}

export interface NewTurn extends Pick<NewRun, "message" | "events"> {
  title: string;
  options: ConversationOptions;
}

/** Stores a conversation's first turn, or with `resume` its next. If `id` is taken, gives that run instead. */
export async function beginTurn(
  session: Session,
  defaults: RunOptions,
  { title, options: { planning, ...options }, message, events = [] }: NewTurn,
): Promise<Run> {
  const { runs } = await session.store();
  const existing = options.id === undefined ? undefined : await runs.find(options.id);
  if (existing) return existing;

  const earlier = options.resume === undefined ? undefined : await conversationOf(session, options.resume);
  const id = options.id ?? newRunId();
  const asked = await nextSpec(session, defaults, { ...options, planning }, earlier);
  await checkSandbox(session, asked);
  const { host, mcpServers } = parseOptions(runOptionsSchema, options);
  const servers = Object.keys(mcpServersFor(session, asked, mcpServers));
  Object.assign(asked, given({ host, mcp_servers: servers.length > 0 ? servers : undefined }));
  return beginInWorkspace(session, { id, spec: asked, options, earlier }, (spec) => {
    const closed = earlier?.spec.roots.filter((root) => !spec.roots.includes(root)) ?? [];
    if (closed.length > 0)
      session.notice(`That conversation also had ${closed.join(", ")} open. --root opens folders.`);

    return begin(session, {
      id,
      started: { ...TURN, title, spec },
      position: earlier && ((writer) => nextTurn(writer, earlier)),
      message,
      notes: message !== undefined,
      mcpServers,
      events: [
        ...(earlier?.plan ? [{ type: "planned", plan: earlier.plan } as const] : []),
        ...planningMessage(earlier?.spec.planning, planning),
        ...events,
      ],
    });
  });
}

async function nextSpec(
  session: Session,
  defaults: RunOptions,
  { planning, ...options }: ConversationOptions,
  earlier: Run | undefined,
): Promise<TurnSpec> {
  const spec = await turnSpec(session, { ...given(defaults), ...given(options) }, earlier?.spec, "run");
  if (!planning) return spec;
  await checkHarness({ home: session.home, settings: session.environment().settings, env: {} }, { ...spec, planning });
  return { ...spec, planning };
}

/** The last turn of the conversation that the named run is part of. */
export async function conversationOf(session: Session, name: string): Promise<Run> {
  const run = await resolveRun(session, name);
  if (run.spec.about) throw new UsageError(`Run ${run.id} is a follow-up. Continue with \`outlast ask ${run.id}\`.`);
  if (run.kind !== "turn" || !isRoot(run.id)) throw new UsageError(`Run ${run.id} is not a turn of a conversation.`);
  return lastTurn((await session.store()).runs, run);
}
