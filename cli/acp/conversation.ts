import type { ContentBlock, SessionUpdate, StopReason } from "@agentclientprotocol/sdk";
import { type ApprovalMode, hasEnded, isActive, messageOf, totalCost } from "#engine";
import { type Hosting, type Outlast, OutlastError, type RunOptions, type RunView } from "../../lib/client/index.js";
import { commandList, commandsOf, parseCommand, type TypedCommand } from "./commands.js";
import { type Editor, editorMethods } from "./editor.js";
import { Permissions } from "./permissions.js";
import { withMessage } from "./prompt.js";
import { Updates, usageOf } from "./updates.js";

/** A turn that the editor has been shown up to the event `seen`. */
interface Shown {
  id: string;
  updates: Updates;
  seen: number;
  refused?: boolean;
}

interface Context {
  outlast: Outlast;
  editor: Editor;
  options: RunOptions & { approve: ApprovalMode };
  warn(text: string): void;
}

/** An editor's session. Its id is the conversation's, and its durable state is in the journal. */
export class EditorSession {
  private readonly closing = new AbortController();
  private shown: Shown | undefined;
  private watching: Promise<RunView> | undefined;
  /** Prompts, cancels and changes of mode reach the store in the order that they came. */
  private queue: Promise<unknown> = Promise.resolve();
  /** How many of the editor's messages are still to appear in the journal. It shows those itself. */
  private echoes = 0;
  private cancels = 0;
  /** The run and call of the last question that the editor was shown. The next prompt answers it. */
  private asked: string | undefined;
  /** They end the prompts in flight when the agent asks, so that the user can type. The turn is still followed. */
  private readonly onQuestion = new Set<(run: RunView) => void>();
  private commandAbort = new AbortController();

  constructor(
    readonly id: string,
    private readonly context: Context,
  ) {}

  get mode(): ApprovalMode {
    return this.context.options.approve;
  }

  async replay(turns: readonly RunView[]): Promise<void> {
    for (const turn of turns) {
      const shown = this.show(turn);
      this.asked = questionKey(turn);
      for await (const event of this.context.outlast.runs.events(turn.id, { tree: true })) {
        await this.notify(shown.updates.of(event));
        shown.seen = event.seq;
        // The mode that the editor shows must be the one that an open turn is working under.
        const set = event.type === "started" ? event.spec : event.type === "configured" ? event.changes : {};
        if (!hasEnded(turn) && event.run === turn.id && set.approve) this.context.options.approve = set.approve;
      }
    }
  }

  /** After a replay, follows the last turn if that was still active. */
  rejoin(last: RunView): void {
    if (!isActive(last)) return;
    this.enqueue(async () => {
      this.watch(last, await this.serveEditor()).catch((error: unknown) => this.warn(error));
    }).catch((error: unknown) => this.warn(error));
  }

  offerCommands(): void {
    commandList(this.context.outlast)
      .then((updates) => this.notify(updates))
      .catch((error: unknown) => this.warn(error));
  }

  async prompt(blocks: readonly ContentBlock[]): Promise<StopReason> {
    const { cancels, commandAbort } = this;
    const asked = new Promise<RunView>((resolve) => this.onQuestion.add(resolve));
    try {
      const command = parseCommand(blocks);
      if (command && (await this.runCommand(command, commandAbort.signal))) return "end_turn";
      const { halted } = await this.enqueue(() => withMessage(blocks, (text, attach) => this.deliver(text, attach)));
      const { status, cause, blocked } = await Promise.race([halted, asked]);
      if ((status === "stopped" && !blocked) || this.cancels > cancels) return "cancelled";
      if (blocked) return "end_turn";
      if (this.shown?.refused) return "refusal";
      if (status === "failed") throw new OutlastError(cause ?? "The run failed.");
      return status === "limit" ? "max_turn_requests" : "end_turn";
    } catch (error) {
      if (this.cancels > cancels) return "cancelled";
      throw error;
    }
  }

  cancel(): Promise<void> {
    this.cancels += 1;
    this.commandAbort.abort();
    this.commandAbort = new AbortController();
    return this.enqueue(async () => {
      const last = await this.lastTurn();
      if (last) await this.context.outlast.runs.stop(last.id);
    });
  }

  setMode(approve: ApprovalMode): Promise<void> {
    return this.enqueue(async () => {
      this.context.options.approve = approve;
      const last = await this.lastTurn();
      if (last && !hasEnded(last)) await this.context.outlast.runs.configure(last.id, { approve }).catch(ignoreEnded);
      await this.notify([{ sessionUpdate: "current_mode_update", currentModeId: approve }]);
    });
  }

  /** Stops following the conversation. An active turn continues. */
  async close(): Promise<void> {
    this.closing.abort();
    await this.queue;
    await this.watching?.catch(() => undefined);
    await this.context.outlast.close();
  }

  /** False if no extension has the command, as when a prompt starts with a path. */
  private async runCommand({ name, argument }: TypedCommand, signal: AbortSignal): Promise<boolean> {
    const { outlast, options } = this.context;
    const isKnown = (await commandsOf(outlast)).some((known) => known.name === name);
    signal.throwIfAborted();
    if (!isKnown) return false;
    const text = await outlast.extensions.command(name, argument, {
      roots: options.roots,
      model: options.model,
      signal,
    });
    await this.notify([{ sessionUpdate: "agent_message_chunk", content: { type: "text", text } }]);
    return true;
  }

  /** Answers or steers the turn that is open, resuming it if it is paused, or else begins the next. */
  private async deliver(text: string, attach: string[]): Promise<{ halted: Promise<RunView> }> {
    const { runs } = this.context.outlast;
    const last = await this.lastTurn();
    if (!last || !isActive(last)) await this.watching?.catch(() => undefined);
    // The editor's files must be served before the turn makes its first read.
    let serving = this.watching ? undefined : await this.serveEditor();
    this.echoes += 1;
    try {
      let run = last && !hasEnded(last) ? await this.say(last, text, attach).catch(ignoreEnded) : undefined;
      if (run && isActive(run) && this.watching) return { halted: this.watching };
      await this.watching?.catch(() => undefined);
      serving ??= await this.serveEditor();
      if (run?.status === "paused") run = await runs.resume(run.id, { approve: this.mode });
      const target = last ? { resume: last.id } : { id: this.id };
      run ??= await runs.start(text, { ...this.context.options, ...target, attach, host: serving.host });
      return { halted: this.watch(run, serving) };
    } catch (error) {
      this.echoes = Math.max(0, this.echoes - 1);
      await serving?.close();
      throw error;
    }
  }

  private async say(turn: RunView, text: string, attach: string[]): Promise<RunView> {
    const { runs } = this.context.outlast;
    const [pending] = turn.pending_questions;
    if (!pending || questionKey(turn) !== this.asked) return runs.send(turn.id, text, { attach });
    if (attach.length > 0) {
      this.echoes += 1;
      await runs.send(turn.id, "These go with my answer.", { attach });
    }
    // If it has just been answered elsewhere, the text is sent as a message.
    const answered = await runs.answer(turn.id, text, { call: pending.call }).catch(ignoreEnded);
    return answered ?? runs.send(turn.id, text);
  }

  private watch(turn: RunView, serving: Hosting): Promise<RunView> {
    this.watching = this.follow(turn).finally(() => {
      this.watching = undefined;
      return serving.close();
    });
    return this.watching;
  }

  private async follow(turn: RunView): Promise<RunView> {
    const { outlast, editor } = this.context;
    const { signal } = this.closing;
    const shown = this.shown?.id === turn.id ? this.shown : this.show(turn);
    const spent = totalCost((await outlast.runs.turns(this.id)).filter(({ id }) => id !== turn.id));
    const permissions = new Permissions(
      outlast,
      { client: editor.client, sessionId: this.id, gone: signal },
      {
        describe: (run, pending) => shown.updates.question(run, pending),
        allowAll: () => this.setMode("auto"),
        cancel: () => this.cancel(),
        fail: (error) => this.warn(error),
      },
    );
    let latest = turn;
    try {
      for await (const update of outlast.runs.follow(turn.id, { after: shown.seen, tree: true, signal })) {
        const { run, events, draft } = update;
        for (const event of events) {
          const isOwn = event.run === run.id;
          if (isOwn && event.type === "reply") shown.refused = event.stop === "refusal";
          const isTyped = event.type === "question_answered" || (event.type === "message" && event.from === "user");
          if (isOwn && isTyped && this.echoes > 0) this.echoes -= 1;
          else await this.notify(shown.updates.of(event));
          shown.seen = event.seq;
        }
        if (draft) await this.notify(shown.updates.draft(draft.text));
        if (run.steps > latest.steps) await this.notify(usageOf(run, spent));
        permissions.consider(run);
        const question = questionKey(run);
        if (question && question !== this.asked) {
          this.asked = question;
          for (const endPrompt of this.onQuestion) endPrompt(run);
          this.onQuestion.clear();
        }
        latest = run;
      }
    } finally {
      permissions.withdraw();
    }
    return latest;
  }

  private serveEditor(): Promise<Hosting> {
    const methods = editorMethods(this.context.editor, this.id, (call, terminalId) =>
      this.notify(this.shown?.updates.terminal(call, terminalId) ?? []),
    );
    return this.context.outlast.serve(`the editor of ${this.id}`, methods);
  }

  private show({ id, roots, cwd }: RunView): Shown {
    this.shown = { id, updates: new Updates(roots[0] ?? cwd), seen: 0 };
    return this.shown;
  }

  private async notify(updates: readonly SessionUpdate[]): Promise<void> {
    const { client } = this.context.editor;
    for (const update of updates) await client.notify("session/update", { sessionId: this.id, update });
  }

  private async lastTurn(): Promise<RunView | undefined> {
    return (await this.context.outlast.runs.turns(this.id)).at(-1);
  }

  private enqueue<T>(work: () => Promise<T>): Promise<T> {
    const done = this.queue.then(work);
    this.queue = done.catch(() => undefined);
    return done;
  }

  private warn(error: unknown): void {
    if (!this.closing.signal.aborted) this.context.warn(messageOf(error));
  }
}

/** The client refuses, with a plain `OutlastError`, to change a run that has just ended. */
function ignoreEnded(error: unknown): undefined {
  if (!(error instanceof OutlastError) || error.constructor !== OutlastError) throw error;
}

function questionKey({ id, pending_questions: [pending] }: RunView): string | undefined {
  return pending && `${id}/${pending.call}`;
}
