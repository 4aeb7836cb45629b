import type { Position, TurnSpec, Usage } from "#engine";
import { addUsage, changesSchema, elapsedMs, given, hasEnded, isActive, NO_USAGE } from "#engine";
import {
  type Outlast,
  OutlastError,
  type RunChanges,
  type RunEvent,
  type RunOptions,
  type RunView,
  UsageError,
} from "../../lib/client/index.js";
import type { ConversationOptions } from "../../lib/kinds/turn/client/conversations.js";
import type { Blocks } from "../tui/blocks.js";

/** The chain of turns that a chat is on. It folds their events into `blocks`, whoever started them. */
export class Conversation {
  /** Oldest first. */
  turns: RunView[] = [];
  /** Why no turn can begin, such as that there is no key. */
  problem: string | undefined;
  /** The mode of the turns that are started from here. */
  private planning = false;
  private specs: { latest?: TurnSpec; next?: TurnSpec } = {};
  /** The last event that was folded. */
  private seen: Position | undefined;
  private following: AbortController | undefined;
  /** When the latest turn's view was made, for its clock. */
  private viewedAt = 0;

  constructor(
    private readonly outlast: Outlast,
    private readonly blocks: Blocks,
    /** For every turn that is started from here. */
    public options: RunOptions,
    private readonly hooks: { onChange(): void; onError(error: unknown): void },
  ) {}

  get latest(): RunView | undefined {
    return this.turns.at(-1);
  }

  /** The latest turn, if it has not ended. */
  get open(): RunView | undefined {
    return this.latest && !hasEnded(this.latest) ? this.latest : undefined;
  }

  /** What the open turn runs under, or else the next. */
  get spec(): TurnSpec | undefined {
    return (this.open && this.specs.latest) ?? this.specs.next;
  }

  /** Whether what runs now, or else the next turn, is in plan mode. */
  get isPlanning(): boolean {
    return this.open ? Boolean(this.specs.latest?.planning ?? this.planning) : this.planning;
  }

  get usage(): Usage {
    return this.turns.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE);
  }

  get activeMs(): number {
    return this.latest ? elapsedMs(this.latest, Date.now() - this.viewedAt) : Date.now() - this.viewedAt;
  }

  /** Moves to the conversation of the named run, or without one to a new conversation. An active turn carries on. */
  async switchTo(name: string | undefined, opening: () => void): Promise<void> {
    const events: RunEvent[] = [];
    if (name) for await (const event of this.outlast.conversations.history(name)) events.push(event);
    const last = events.at(-1);
    const turns = last ? await this.outlast.runs.turns((await this.outlast.runs.get(last.run)).conversation) : [];

    this.following?.abort();
    this.following = this.seen = undefined;
    this.blocks.clear();
    opening();
    for (const event of events) {
      this.blocks.fold(event);
      this.track(event);
    }
    this.turns = turns;
    this.viewedAt = Date.now();
    if (this.latest) this.options = { ...this.options, id: undefined };
    if (this.latest) this.planning = Boolean(this.specs.latest?.planning);
    // A fork or a worktree has folders of its own.
    if (this.latest?.workspace) this.options = { ...this.options, roots: undefined };
    this.follow();
    await this.configure({}).catch((error: unknown) => {
      if (!(error instanceof OutlastError) || error instanceof UsageError) throw error;
      this.problem = error.message;
    });
  }

  /** Steers the open turn, or begins the next. */
  async say(text: string, attach: string[]): Promise<void> {
    const { runs } = this.outlast;
    const { open } = this;
    if (open) {
      // A compaction, or a turn that was started elsewhere, has not been given this chat's mode.
      if (this.planning && !this.isPlanning) await this.setPlanning(true);
      try {
        await runs.send(open.id, text, { attach });
        return open.status === "paused" ? await this.adopt(runs.resume(open.id)) : undefined;
      } catch (error) {
        // It ended, or began to stop, before the message arrived.
        if (error instanceof UsageError || !hasEnded(await runs.wait(open.id))) throw error;
      }
    }
    await this.adopt(runs.start(text, { ...this.next({}), attach }));
    this.options = { ...this.options, id: undefined };
  }

  /** Reloads the turns after one has been started or changed, and follows them. */
  async adopt(changed: Promise<RunView>): Promise<void> {
    this.turns = await this.outlast.runs.turns((await changed).conversation);
    this.viewedAt = Date.now();
    this.follow();
  }

  /** Changes the open turn as far as it can be, and all later ones. */
  async configure(options: RunOptions): Promise<void> {
    this.specs.next = await this.outlast.conversations.settings(this.next(options));
    this.options = { ...this.options, ...options };
    this.problem = undefined;
    // On a harness, the typed name is only a part of the model's.
    const changes = changesIn({ ...options, model: options.model && this.specs.next.model });
    if (Object.keys(changes).length > 0) await this.changeOpen(changes);
  }

  /** Changes the mode of the open turn, of sub-agents that are at work, and of all later turns. */
  async setPlanning(planning: boolean): Promise<void> {
    const { conversations } = this.outlast;
    // A harness that cannot be kept to reading is refused here.
    if (!this.problem) await conversations.settings({ ...this.next({}), planning });
    if (this.latest) await conversations.setPlanning(this.latest.id, planning);
    this.planning = planning;
    if (this.specs.latest) this.specs.latest = { ...this.specs.latest, planning };
    await this.refresh();
  }

  /** Also reaches the sub-agents of earlier turns that wait for an approval. */
  async changeOpen(changes: RunChanges): Promise<void> {
    const { runs } = this.outlast;
    for (const { id } of this.turns.filter((turn) => !hasEnded(turn) || turn.pending_approvals.length > 0)) {
      await runs.configure(id, changes).catch(async (error: unknown) => {
        if (!hasEnded(await runs.get(id))) throw error;
      });
    }
  }

  /** Picks up what was done from elsewhere: a resumed or a new turn, or a sub-agent that outlived its turn. */
  async refresh(): Promise<void> {
    const { latest, turns: before } = this;
    if (!latest) return;
    const turns = await this.outlast.runs.turns(latest.conversation);
    if (this.turns !== before) return;
    // Keep the followed turn's view, which matches the events shown so far.
    if (this.following && turns.at(-1)?.id === latest.id) turns.splice(-1, 1, latest);
    if (JSON.stringify(turns) === JSON.stringify(before) && !isActive(latest)) return;
    this.turns = turns;
    this.follow();
    if (JSON.stringify(turns) !== JSON.stringify(before)) this.hooks.onChange();
  }

  close(): void {
    this.following?.abort();
  }

  private next(options: RunOptions): ConversationOptions {
    const resume = this.latest?.id;
    return {
      ...this.options,
      ...options,
      planning: this.planning,
      resume,
      ...(resume && { worktree: undefined, setup: undefined, id: undefined }),
    };
  }

  private follow(): void {
    if (this.following || !this.latest) return;
    const following = new AbortController();
    this.following = following;
    this.catchUp(following.signal)
      .catch((error: unknown) => following.signal.aborted || this.hooks.onError(error))
      .finally(() => {
        if (this.following === following) this.following = undefined;
      });
  }

  /** Goes through the turns in order, from the one that it had got to, until the last halts. */
  private async catchUp(signal: AbortSignal): Promise<void> {
    const from = this.turns.findIndex(({ id }) => id === this.seen?.run);
    for (let index = Math.max(0, from); this.turns[index]; index++) {
      const { id } = this.turns[index] as RunView;
      for await (const update of this.outlast.runs.follow(id, { after: this.seen?.seq, signal })) {
        if (signal.aborted) return;
        this.blocks.apply(update);
        for (const event of update.events) this.track(event);
        this.turns = this.turns.map((turn) => (turn.id === id ? update.run : turn));
        this.viewedAt = Date.now();
        this.hooks.onChange();
      }
    }
  }

  private track(event: RunEvent): void {
    this.seen = event;
    const { latest } = this.specs;
    if (event.type === "started") this.specs.latest = { ...event.spec, planning: Boolean(event.spec.planning) };
    else if (event.type === "configured" && latest) this.specs.latest = { ...latest, ...event.changes };
  }
}

/** The options that can be changed on a started run. */
export function changesIn(options: RunOptions): RunChanges {
  return Object.fromEntries(Object.entries(given(options)).filter(([name]) => name in changesSchema.shape));
}
