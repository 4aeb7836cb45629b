import { isRoot, savableCommand } from "#engine";
import { approvalKey, type Pending, pendingOf } from "../render/approval.js";
import { callLabel } from "../render/text.js";
import { previewBlock } from "../tui/approval.js";
import type { Block } from "../tui/blocks.js";
import type { Chat } from "./chat.js";
import { commandIn } from "./commands/command.js";
import { shortPath } from "./greetings.js";

/** A lone letter answers after this pause, so that a reason such as "add a test first" approves nothing. */
const PAUSE_MS = 600;
const CHOICES = ["yes", "no", "all", "project"] as const;

type Choice = (typeof CHOICES)[number];

type Question = Pending & {
  /** The top-level run that it is answered through. */
  top: string;
  key: string;
};

/** Asks about waiting calls one at a time, through the editor. A question that is answered elsewhere goes away. */
export class Approvals {
  question: Question | undefined;
  waiting = 0;
  preview: Block[] = [];
  /** The editor holds text typed before the question appeared, which is a message and not an answer. */
  isBehindDraft = false;
  /** The next line approves, as a note. */
  wantsNote = false;
  private readonly answered = new Set<string>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly chat: Chat) {}

  /** Whether the pending item is the agent's question, which any text answers. */
  get wantsText(): boolean {
    return this.question !== undefined && !("tool" in this.question);
  }

  /** The pending call's command, if it can be allowed for good. */
  get savable(): string | undefined {
    return this.question && "tool" in this.question ? savableCommand(this.question) : undefined;
  }

  private get letters(): RegExp {
    return this.savable ? /^[ynap]$/i : /^[yna]$/i;
  }

  update(): void {
    const { conversation, fleets, composer } = this.chat;
    const all = [...conversation.turns, ...fleets.values()]
      .filter(({ status }) => status !== "paused")
      .flatMap((run) =>
        pendingOf(run).map((call) => ({ ...call, top: run.id, key: `${run.id} ${approvalKey(call)}` })),
      );
    for (const key of this.answered) if (!all.some((question) => question.key === key)) this.answered.delete(key);
    const open = all.filter(({ key }) => !this.answered.has(key));
    this.waiting = open.length;
    if (open.some(({ key }) => key === this.question?.key)) return;
    clearTimeout(this.timer);
    [this.question] = open;
    this.preview = this.question ? [previewBlock(this.question)] : [];
    this.isBehindDraft = !composer.isEmpty;
    this.wantsNote = false;
    if (this.question && !this.chat.browser.isOn) this.chat.transcript.toEnd();
  }

  /** After each key that went to the editor. */
  onTyped(): void {
    const { composer } = this.chat;
    clearTimeout(this.timer);
    if (composer.isEmpty) this.isBehindDraft = false;
    if (!this.question || this.wantsText || this.isBehindDraft || this.wantsNote || !this.letters.test(composer.text))
      return;
    this.timer = setTimeout(() => {
      const { text } = composer;
      if (!this.letters.test(text)) return;
      composer.set("");
      this.tryAnswer(text);
    }, PAUSE_MS);
  }

  /** Whether an entered line was an answer. Only the bare word approves. */
  tryAnswer(text: string): boolean {
    const { chat, question } = this;
    if (!question || this.isBehindDraft || commandIn(text) || chat.shellLine(text) !== undefined) return false;
    const choice = CHOICES.find((word) => [word, word[0]].includes(text.toLowerCase()));
    if (this.wantsText)
      chat.attempt(() =>
        this.send(question, chat.outlast.runs.answer(question.top, text, { call: question.call }), text),
      );
    else if (this.wantsNote) this.answer("yes", text);
    else if (choice === "project" && !this.savable)
      chat.print("Only a plain command that is confined as usual can be allowed for good. Answer y or n.", "yellow");
    else this.answer(choice ?? "no", choice ? undefined : text);
    return true;
  }

  /** Approves with what the editor holds as a note, or if that is nothing asks for one. False without a question. */
  withNote(): boolean {
    if (!this.question || this.wantsText || this.isBehindDraft) return false;
    const { composer } = this.chat;
    const note = composer.text.trim();
    composer.set("");
    if (note) this.answer("yes", note);
    else this.wantsNote = !this.wantsNote;
    return true;
  }

  /** Hides the question at once, and brings it back if the answer cannot be sent. */
  private async send({ key }: Question, sending: Promise<unknown>, typed = ""): Promise<void> {
    this.answered.add(key);
    this.chat.changed();
    await sending.catch((error: unknown) => {
      this.answered.delete(key);
      if (typed) this.chat.composer.restore(typed);
      throw error;
    });
  }

  private answer(choice: Choice, note?: string): void {
    const { chat, question } = this;
    if (!question || !("tool" in question)) return;
    chat.attempt(async () => {
      const { runs } = chat.outlast;
      if (choice === "project") {
        const { project, command } = await runs.alwaysAllow(question);
        chat.print(`Always allowed in ${shortPath(project)}: ${command}. /allow lists such commands.`);
      }
      await this.send(
        question,
        runs[choice === "no" ? "deny" : "approve"](question.top, {
          call: question.call,
          digest: question.digest,
          note,
        }),
      );
      // A sub-agent's calls are not in the transcript, so nothing else would say what became of this one.
      if (!isRoot(question.run)) {
        const label = callLabel({ name: question.tool, args: question.args });
        chat.print(`${choice === "no" ? "Refused" : "Approved"} for ${question.run}: ${label}`);
      }
      if (choice !== "all") return;
      if (chat.fleets.has(question.top)) await runs.configure(question.top, { approve: "auto" });
      else await chat.conversation.configure({ approve: "auto" });
    });
  }
}
