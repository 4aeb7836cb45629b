import { isNewest, resolveRun } from "../../../client/resolve.js";
import type { Session } from "../../../client/session.js";
import { realFolder, turnSpec } from "../../../client/spec.js";
import { view } from "../../../client/view.js";
import { OutlastError, UsageError } from "../../../engine/errors.js";
import type { Journaled } from "../../../engine/events.js";
import { groupBy } from "../../../engine/groups.js";
import type { Briefing, ToolSchema } from "../../../engine/messages.js";
import { given, type RunOptions } from "../../../engine/options.js";
import { type Todo, withItem } from "../../../engine/plan.js";
import { hasEnded } from "../../../engine/run.js";
import type { TurnSpec } from "../../../engine/spec.js";
import type { RunView } from "../../../engine/view.js";
import { loadConfig } from "../../../system/settings.js";
import { conversationOf } from "./start.js";

const MAX_TURNS = 300;
const MAX_PROMPTS = 50;

/** What a front end needs that holds a conversation open. `name` is any of its turns. None of it needs the service. */
export class Conversations {
  constructor(
    private readonly session: Session,
    private readonly defaults: RunOptions,
  ) {}

  /** The latest conversations from this folder, newest first, each as its turns, newest first. */
  async list(): Promise<RunView[][]> {
    const store = await this.session.store();
    const runs = await store.runs.list({ cwd: this.session.cwd, limit: MAX_TURNS, followUps: false, beats: false });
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

  /** What a turn with these options would run under. It throws what `runs.start` would, and starts nothing. */
  async settings(options: RunOptions): Promise<TurnSpec> {
    const earlier = options.resume === undefined ? undefined : await conversationOf(this.session, options.resume);
    const spec = await turnSpec(this.session, { ...given(this.defaults), ...given(options) }, earlier?.spec);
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
  async tools(name: string): Promise<ToolSchema[] | undefined> {
    const { briefed } = await conversationOf(this.session, name);
    const stored = briefed && (await (await this.session.store()).blobs.get(briefed.briefing));
    return stored ? (JSON.parse(stored.toString()) as Briefing).tools : undefined;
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
