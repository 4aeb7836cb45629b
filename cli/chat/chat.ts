import type { AutocompleteProvider } from "@earendil-works/pi-tui";
import { isActive, messageOf } from "#engine";
import { type Outlast, OutlastError, type RunOptions, type RunView } from "../../lib/client/index.js";
import { FRAME_MS } from "../render/screen.js";
import type { Tone } from "../render/text.js";
import { type Block, Blocks } from "../tui/blocks.js";
import { Composer } from "../tui/composer.js";
import { Progress } from "../tui/progress.js";
import { FullScreen, type Mouse, type View } from "../tui/terminal.js";
import { fill } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";
import { TranscriptView } from "../tui/transcript-view.js";
import { Approvals } from "./approvals.js";
import { Attachments, mentionedFiles, pastedText } from "./attachments.js";
import { Browser } from "./browser.js";
import { commandIn, type SlashCommand } from "./commands/command.js";
import { addExtensionCommands } from "./commands/extensions.js";
import { completion } from "./completion.js";
import { Conversation } from "./conversation.js";
import { footer } from "./footer.js";
import { inChatWords, welcome } from "./greetings.js";
import { pressKey } from "./keys.js";
import { ServiceWatch } from "./service-watch.js";
import { Shell, shellLineIn } from "./shell.js";

/** Where a line goes that is not a slash command. Setting `chat.mode` hands the editor to another. */
export interface InputMode {
  /** One cell wide. */
  prompt: string;
  placeholder(chat: Chat): string;
  submit(chat: Chat, text: string): Promise<void>;
  /** Takes Esc and Ctrl-C, if it returns true. */
  interrupt?(chat: Chat): boolean;
  /** Takes a key from the editor, if it returns true. */
  onKey?(chat: Chat, data: string): boolean;
  /** In place of the completion of paths. */
  completion?: AutocompleteProvider;
}

export const AGENT: InputMode = {
  prompt: "❯",
  placeholder({ conversation: { open, latest, isPlanning } }) {
    if (open) return open.status === "paused" ? "Paused. /continue, or say something" : "Type to steer this turn";
    if (isPlanning)
      return latest ? "Say what to plan or change, or /go to carry the plan out" : "Describe a task to plan";
    return latest ? "" : "Describe a task, or type / for commands";
  },
  submit: (chat, text) => chat.say(text),
};

const REFRESH_MS = 1000;

/** Joins the parts of the chat and routes input. Commands and keys are tables that act on it. */
export class Chat implements View {
  readonly blocks = new Blocks();
  readonly screen = new FullScreen(this);
  readonly attachments = new Attachments();
  readonly approvals = new Approvals(this);
  readonly browser = new Browser(this);
  readonly service = new ServiceWatch(this);
  readonly shell = new Shell(this);
  readonly progress = new Progress();
  readonly transcript: TranscriptView;
  readonly composer: Composer;
  readonly conversation: Conversation;
  /** Fleets that were started here, by id. */
  readonly fleets = new Map<string, RunView>();
  /** Called when the chat moves to another conversation, or its first turn begins. */
  readonly onSwitch = new Set<(conversation: string | undefined) => void>();
  /** Entered lines that are still being handled, oldest first. */
  readonly entered: string[] = [];
  mode: InputMode = AGENT;
  /** Until the user chooses, the plan shows while a turn works through it. */
  showsPlan: boolean | undefined;
  /** Replaces the status line until the next key. */
  hint: string | undefined;
  /** The run that the user has asked to stop, or the line that is about to start it. */
  stopping: string | undefined;
  leave: () => void = () => {};

  private queue: Promise<void> = Promise.resolve();
  private readonly noticed = new Set<string>();
  private shownConversation: string | undefined;

  constructor(
    readonly outlast: Outlast,
    /** The client's variables. A change holds from the next call. */
    readonly env: Record<string, string | undefined>,
    readonly theme: Theme,
    readonly commands: SlashCommand[],
    private readonly options: RunOptions,
  ) {
    this.transcript = new TranscriptView(this.blocks, theme);
    this.composer = new Composer(this.screen.tui, theme, {
      completion: completion(this),
      onEnter: (text) => this.enter(text),
      onPaste: pastedText,
    });
    const hooks = { onChange: () => this.changed(), onError: (error: unknown) => this.notice(messageOf(error), "red") };
    this.conversation = new Conversation(outlast, this.blocks, { ...options, resume: undefined }, hooks);
    theme.onChange = () => this.screen.draw();
  }

  /** The latest turn and the fleets, where they are running or waiting. */
  get working(): RunView[] {
    return [this.conversation.latest ?? [], ...this.fleets.values()].flat().filter(isActive);
  }

  /** `opening` runs before the screen is taken. */
  async run(opening?: () => Promise<void>): Promise<void> {
    const { resume, id, attach = [] } = this.options;
    for (const path of attach) this.attachments.add(path);
    const named = id && (await this.outlast.runs.turns(id)).length > 0 ? id : resume;
    await this.switchTo(named);
    if (this.conversation.open && !this.conversation.problem) await this.conversation.configure(this.options);
    await opening?.();

    const left = new Promise<void>((resolve) => {
      this.leave = resolve;
    });
    const timers = [
      setInterval(() => this.isBusy && this.screen.draw(), FRAME_MS),
      setInterval(() => this.refresh(), REFRESH_MS),
      // Neither is worth delaying the first frame for.
      setTimeout(() => this.attempt(() => this.warmUp()), FRAME_MS),
    ];
    this.screen.open();
    await left;
    for (const timer of timers) clearInterval(timer);
    this.conversation.close();
    this.screen.close();
  }

  async switchTo(run: string | undefined): Promise<void> {
    await this.conversation.switchTo(run, () => this.blocks.add(welcome(this)));
    this.transcript.toEnd();
    this.changed();
  }

  /** Sends a message to the agent, with the files that wait for one. */
  async say(text: string): Promise<void> {
    const files = [...this.attachments.paths];
    await this.conversation.say(text, [...new Set([...files, ...mentionedFiles(text)])]);
    this.attachments.remove(files);
    this.service.check();
  }

  /** The user's own shell command that a line holds. At the Python prompt, such a line is the kernel's. */
  shellLine(text: string): string | undefined {
    return this.mode === AGENT ? shellLineIn(text) : undefined;
  }

  render(width: number, height: number): string[] {
    const rows = Math.max(1, height - footer(this, width, height).length);
    const above = this.transcript.render(width, rows);
    // The footer is drawn again, because it shows whether the transcript was cut off.
    return [...fill(above, rows), ...footer(this, width, height)].slice(-height);
  }

  onKey(data: string): void {
    const { hint } = this;
    this.hint = undefined;
    if (this.browser.onKey(data) || pressKey(this, data, hint)) return;
    if (!this.mode.onKey?.(this, data)) this.composer.onKey(data);
    this.approvals.onTyped();
  }

  onMouse(mouse: Mouse): void {
    if (mouse.kind === "wheel") this.transcript.scroll(mouse.rows);
    else {
      const block = this.transcript.blockAt(mouse.row);
      if (block !== undefined) this.transcript.toggle(block);
    }
  }

  commandNamed(typed: string): SlashCommand | undefined {
    return this.commands.find(({ name, aliases }) => name === typed || aliases?.includes(typed));
  }

  /** Adds to the transcript on screen. The model never sees it, and it is not stored. */
  print(block: Block | string, tone?: Tone): void {
    this.blocks.add(typeof block === "string" ? { kind: "note", text: block, tone } : block);
    this.changed();
  }

  /** As `print`, but the same words only once. */
  notice(text: string, tone: Tone = "yellow"): void {
    if (!this.noticed.has(text)) this.print(text, tone);
    this.noticed.add(text);
  }

  showProgress(line: string, stop?: () => void): void {
    this.progress.update(line, stop);
    // Esc came before the wait began.
    if (this.stopping !== undefined && this.stopping === this.entered[0]) this.progress.stop();
    this.screen.draw();
  }

  /** Does something in the background. A failure is printed, and never ends the chat. */
  attempt(work: () => Promise<unknown> | unknown): void {
    new Promise((resolve) => resolve(work()))
      .catch((error: unknown) => this.print(messageOf(error), "red"))
      .finally(() => this.changed());
  }

  /** As `attempt`, once the lines entered so far have been handled. */
  afterEntered(work: () => unknown): void {
    this.attempt(() => this.queue.then(work));
  }

  /** As `afterEntered`, and lines that are entered later wait for it. */
  inOrder(work: () => Promise<void>): void {
    const done = this.queue.then(work);
    this.queue = done.catch(() => undefined);
    this.attempt(() => done);
  }

  changed(): void {
    this.approvals.update();
    const isShown = !this.conversation.open && this.mode === AGENT;
    const unsent = isShown
      ? this.entered.filter((text) => !text.startsWith("/") && shellLineIn(text) === undefined)
      : [];
    this.blocks.transient = [...this.approvals.preview, ...unsent.map((text): Block => ({ kind: "user", text }))];
    const conversation = this.conversation.latest?.conversation;
    if (conversation !== this.shownConversation) for (const tell of this.onSwitch) tell(conversation);
    this.shownConversation = conversation;
    this.screen.draw();
  }

  private get isBusy(): boolean {
    return this.entered.length > 0 || this.working.some(({ status }) => status === "running");
  }

  /** Lines are handled in order. One that fails goes back to the editor. */
  private enter(text: string): void {
    this.transcript.toEnd();
    if (!text || this.approvals.tryAnswer(text)) return;
    this.composer.remember(text);
    this.entered.push(text);
    this.changed();
    this.queue = this.queue
      .then(() => this.handleLine(text))
      .catch((error: unknown) => {
        this.print(inChatWords(messageOf(error)), "red");
        if (!(error instanceof OutlastError && commandIn(text))) this.composer.restore(text);
      })
      .finally(() => {
        this.entered.shift();
        this.changed();
      });
  }

  private async handleLine(text: string): Promise<void> {
    const own = this.shellLine(text);
    if (own !== undefined) return this.shell.run(own);
    const typed = commandIn(text);
    if (!typed) return this.mode.submit(this, text);
    // It may be an extension's that is still loading, or new.
    if (!this.commandNamed(typed.name)) await addExtensionCommands(this);
    const command = this.commandNamed(typed.name);
    if (!command) {
      if (typed.argument) this.composer.restore(text);
      throw new OutlastError(`There is no command /${typed.name}. Type / to list them.`);
    }
    const echo: Block = { kind: "user", text };
    this.print(echo);
    const reply = await command.run(this, typed.argument);
    for (const block of [reply || []].flat()) this.print(block);
    // What is taller than the screen is read from its top.
    const start = this.blocks.all().lastIndexOf(echo);
    if (reply && start >= 0) this.transcript.toBlock(start);
  }

  private refresh(): void {
    this.service.check();
    this.conversation.refresh().catch((error: unknown) => this.notice(messageOf(error), "red"));
  }

  private async warmUp(): Promise<void> {
    this.attempt(() => addExtensionCommands(this));
    this.composer.rememberEarlier(await this.outlast.conversations.prompts());
    // The first turn tries again, and reports what fails.
    if (!this.conversation.problem) await this.outlast.service.start().catch(() => {});
  }
}
