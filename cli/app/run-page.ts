import { isActive } from "#engine";
import { OutlastError, type PendingApproval, type RunView } from "../../lib/client/index.js";
import { screensOf } from "../kinds.js";
import { approvalKey, type Pending, pendingOf } from "../render/approval.js";
import { approvalQuestion, previewBlock } from "../tui/approval.js";
import { Composer } from "../tui/composer.js";
import type { Input } from "../tui/polled.js";
import { fill, safe, safeLine, wrap } from "../tui/text.js";
import { FollowUpPrompt } from "../turn/follow-ups.js";
import type { App } from "./app.js";
import { CHANGE_COMMANDS } from "./changes.js";
import type { Page } from "./page.js";
import { RunScreen } from "./run-screen.js";

const MAX_RECALLED = 50;
const COMMAND = /^\/[a-z]+(\s|$)/;
const OWN_HELP = `  /stop         stop the run
  /resume       carry on with a run that has halted
  /diff         show what it changed
  /undo, /redo  put its files back, or take that back
  /merge        bring its branch into yours`;

/** The question box under the run that it started, or under one from the Runs page. */
export class RunPage implements Page {
  private readonly box: Composer;
  private shown: { screen: RunScreen; followUps: FollowUpPrompt } | undefined;
  /** The runs and questions that were started here. Only those are stopped by a key. */
  private readonly own = new Set<string>();
  /** The approval or the question whose preview is in the transcript. */
  private asked: Pending | undefined;
  private isFocused = false;
  private isReplayDue = false;
  private hasRecalled = false;

  constructor(private readonly app: App) {
    this.box = new Composer(app.screen.tui, app.theme);
  }

  get isTyping(): boolean {
    return this.isFocused || !this.box.isEmpty;
  }

  /** The run or the question that is active, if one is. */
  get activeRun(): RunView | undefined {
    const follower = this.shown?.screen.follower;
    return follower?.isBusy ? follower.latest.run : undefined;
  }

  private get isOwnActive(): boolean {
    return this.own.has(this.activeRun?.id ?? "");
  }

  hints(): string[] {
    const { shown } = this;
    if (this.asked && !shown?.screen.isDashboard)
      return "tool" in this.asked ? ["ctrl+y approve", "ctrl+n refuse"] : ["⏎ answer"];
    return [
      ...(this.isTyping ? [`⏎ ${shown ? "send" : "start"}`] : []),
      ...(this.isOwnActive ? ["esc stop"] : this.isTyping ? ["esc clear"] : shown ? ["esc back"] : []),
      ...(shown ? shown.screen.hints() : ["↑↓ recall"]),
    ];
  }

  async open(run?: RunView, purpose?: "replay" | "ask"): Promise<void> {
    const { outlast, theme } = this.app;
    const isDashboard = purpose === undefined && Boolean(this.shown?.screen.isDashboard);
    await this.close();
    this.isFocused = !run || purpose === "ask";
    if (!run) return;

    const screen = await RunScreen.of(outlast, theme, run, isDashboard);
    this.isReplayDue = purpose === "replay" && !isActive(run) && screen.isReplayed;
    const show = async (started: RunView, isQuestion: boolean): Promise<void> => {
      this.own.add(started.id);
      if (isQuestion) screen.follower.follow(started);
      else await this.open(started);
    };
    const say = (text: string): void =>
      screen.blocks.add({
        kind: "custom",
        text,
        draw: (width) => wrap(theme.paint("dim", safe(text)), width),
      });
    this.shown = { screen, followUps: new FollowUpPrompt(outlast, run.id, { screen: { say, show, help: OWN_HELP } }) };
    await screen.follower.start();
  }

  async close(): Promise<void> {
    const { shown } = this;
    this.shown = undefined;
    this.asked = undefined;
    await shown?.screen.follower.close();
  }

  async refresh(): Promise<void> {
    if (!this.hasRecalled) {
      this.hasRecalled = true;
      const earlier = await this.app.outlast.runs.list({ limit: MAX_RECALLED });
      this.box.rememberEarlier(earlier.reverse().flatMap(({ question }) => question ?? []));
    }
    const screen = this.shown?.screen;
    if (!screen) return;
    await screen.refresh();
    if (this.isReplayDue && screen.follower.isIdle) {
      this.isReplayDue = false;
      screen.transcript.toStart();
    }

    const [pending] = pendingOf(screen.follower.latest.run);
    if ((pending && approvalKey(pending)) === (this.asked && approvalKey(this.asked))) return;
    screen.blocks.transient = pending ? [previewBlock(pending)] : [];
    if (pending) {
      // The first key of an answer must not be taken for one of the app's own.
      this.isFocused ||= !("tool" in pending);
      screen.isDashboard = false;
      screen.transcript.toEnd();
    }
    this.asked = pending;
  }

  render(width: number, height: number): string[] {
    const { paint } = this.app.theme;
    const { asked } = this;
    const box = [
      ...(asked ? [` ${approvalQuestion(asked, paint)}`] : []),
      ...this.box.render(width, paint(asked ? "yellow" : this.isTyping ? "cyan" : "dim", "❯"), this.placeholder()),
    ];
    const room = Math.max(1, height - box.length);
    const body = this.shown?.screen.render(width, room) ?? this.welcome(width);
    return [...fill(body, room), ...box];
  }

  async handle(input: Input): Promise<void> {
    const { box, app } = this;
    if (this.shown?.screen.handle(input) || input.kind !== "key") return;
    const { key, data } = input;
    if (this.asked && "tool" in this.asked && !this.shown?.screen.isDashboard && (key === "ctrl+y" || key === "ctrl+n"))
      return this.decide(this.asked, key === "ctrl+y");
    if ((key === "escape" || key === "ctrl+c") && this.isOwnActive) return this.stop();
    if (key === "escape" && !this.isTyping) return this.shown && app.go(app.list);
    if (key === "ctrl+c" && box.isEmpty) return app.screen.close();
    if (key === "escape" || key === "ctrl+c") {
      if (!box.isEmpty) box.remember(box.text);
      box.set("");
      this.isFocused = false;
    } else if ((key === "up" || key === "down") && box.canRecall) box.recall(key === "up" ? -1 : 1);
    else if (key !== "enter") box.onKey(data);
    else if (box.text.trim()) await this.submit(box.text.trim());
    else this.isFocused = true;
  }

  private async submit(text: string): Promise<void> {
    const { outlast, draft, screen } = this.app;
    const { shown, activeRun } = this;
    if (/^\/(quit|exit)$/.test(text)) return screen.close();
    const change = CHANGE_COMMANDS.get(text);
    if (!shown) {
      if (COMMAND.test(text)) throw new OutlastError("Commands act on a run. Type a question to start one.");
      this.app.say("Starting…", "dim");
      const run = await outlast.fleets.start(text, draft.options);
      this.app.say("");
      this.own.add(run.id);
      await this.open(run);
    } else if (change) {
      this.box.set("");
      await change(this.app, shown.screen.follower.run.id);
    } else if (text === "/stop") this.stop();
    else if (text === "/resume")
      shown.screen.follower.follow(await outlast.runs.resume(shown.screen.follower.latest.run.id));
    else if (this.asked && !("tool" in this.asked) && text !== "/help")
      await outlast.runs.answer(shown.screen.follower.latest.run.id, text, { call: this.asked.call });
    else if (activeRun && text !== "/help") {
      if (!screensOf(activeRun).takesMessages || COMMAND.test(text))
        throw new OutlastError("The run is still at work. Wait for it, or /stop it.");
      await outlast.runs.send(activeRun.id, text);
    } else {
      shown.screen.isDashboard &&= /^\/(new|rerun)\s/.test(text);
      await shown.followUps.handleLine(text);
    }
    this.shown?.screen.transcript.toEnd();
    this.box.remember(text);
    this.box.set("");
    this.isFocused = false;
  }

  /** Not awaited: a stop lasts until the run's work has ended, and keys must work meanwhile. */
  private stop(): void {
    const { app, activeRun } = this;
    if (!activeRun) throw new OutlastError("Nothing is at work.");
    this.own.delete(activeRun.id);
    app.outlast.runs.stop(activeRun.id).catch((error: Error) => app.say(error.message, "red"));
  }

  /** What is in the box goes along as a note. */
  private async decide({ call, digest }: PendingApproval, isApproved: boolean): Promise<void> {
    const id = String(this.shown?.screen.follower.latest.run.id);
    await this.app.outlast.runs[isApproved ? "approve" : "deny"](id, { call, digest, note: this.box.text.trim() });
    this.box.set("");
  }

  private placeholder(): string {
    if (!this.shown) return "Type a question for the fleet";
    if (this.asked) return "tool" in this.asked ? "Type a note to go with your answer" : "Type your answer";
    if (this.activeRun)
      return screensOf(this.activeRun).callsModel ? "Type to steer it" : "Questions can follow when it ends";
    return "Ask about this run, or /diff, /new TASK or /help";
  }

  private welcome(width: number): string[] {
    const { draft, theme } = this.app;
    const { paint } = theme;
    const fact = (name: string, text: string): string[] =>
      wrap(safeLine(text, 300), width - 1, paint("dim", `  ${name.padEnd(9)}`), " ".repeat(11));
    return [
      ...fact("Strategy", draft.strategy),
      ...fact("Fleet", draft.groups.map(({ label, count }) => `${label} × ${count}`).join(", ")),
      ...(draft.problem
        ? ["", ...wrap(paint("red", safe(draft.problem)), width - 1, paint("red", "  ✗ "), "    ")]
        : []),
    ];
  }
}
