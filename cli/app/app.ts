import type { Outlast, RunView } from "../../lib/client/index.js";
import type { Session } from "../../lib/client/session.js";
import { FleetPage } from "../fleet/page.js";
import { FRAME_MS } from "../render/screen.js";
import type { Tone } from "../render/text.js";
import { type Input, PolledScreen, type PolledView } from "../tui/polled.js";
import { Progress } from "../tui/progress.js";
import { cut, fill, safeLine, wrap } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";
import { FleetDraft } from "./draft.js";
import { hintLines } from "./hints.js";
import { InboxPage } from "./inbox-page.js";
import { KeysPage } from "./keys-page.js";
import { type AppView, PAGES, type Page, type PageName } from "./page.js";
import { RunPage } from "./run-page.js";
import { RunsPage } from "./runs-page.js";
import { SetupPage } from "./setup-page.js";

const WORDMARK = ["╭─╮╷ ╷╶┬╴╷  ╭─╮╭─╮╶┬╴", "│ ││ │ │ │  ├─┤╰─╮ │ ", "╰─╯╰─╯ ╵ ╰─╴╵ ╵╰─╯ ╵ "];
const PULSE = ["          ╭╮            ", "──────────╯│╭───────────", "           ╰╯           "];
const LOW_PULSE = "──────────╱╲────────────";
const ROWS_FOR_WORDMARK = 30;

/** With fewer columns, the tabs lose their padding. */
const COLUMNS_FOR_PADDING = 58;
const COLUMNS_FOR_SPACES = 46;

/** The page bar, the banner, one page and its hints. */
export class App implements PolledView {
  readonly screen: PolledScreen = new PolledScreen(this);
  readonly draft: FleetDraft;
  readonly progress = new Progress();
  hasBanner: boolean;
  private readonly pages: Record<PageName, Page> & { Run: RunPage };
  private name: PageName = "Inbox";
  /** The list that Esc goes back to from a run. */
  list: "Inbox" | "Runs" = "Inbox";
  private dialog: AppView | undefined;
  private message: { text: string; tone: Tone } | undefined;
  /** Where the last frame put things, for clicks. */
  private layout = { top: 0, tabEnds: [] as number[] };

  constructor(
    readonly outlast: Outlast,
    /** For the folds that are shared with the page of `outlast serve`, which read the store. */
    readonly session: Session,
    readonly theme: Theme,
  ) {
    theme.onChange = this.screen.draw;
    this.draft = new FleetDraft(outlast);
    this.hasBanner = outlast.settings.saved().banner;
    this.pages = {
      Inbox: new InboxPage(this),
      Setup: new SetupPage(this),
      Fleet: new FleetPage(this),
      Keys: new KeysPage(this),
      Run: new RunPage(this),
      Runs: new RunsPage(this),
    };
  }

  /** Until the user quits. Returns the run that is still active, if any. */
  async show(): Promise<RunView | undefined> {
    await this.go("Inbox");
    await this.screen.show(FRAME_MS);
    const { activeRun } = this.pages.Run;
    await this.pages.Run.close();
    return activeRun;
  }

  /** Shown until the next key. */
  say(text: string, tone: Tone = "yellow"): void {
    this.message = text ? { text, tone } : undefined;
    this.screen.draw();
  }

  fail(message: string): void {
    this.say(message, "red");
  }

  async go(name: PageName): Promise<void> {
    if (name === "Inbox" || name === "Runs") this.list = name;
    await this.pages[name].refresh(true).finally(() => (this.name = name));
  }

  /** Shows a dialog over the page, or with none, closes it. */
  setDialog(dialog?: AppView): void {
    this.dialog = dialog;
  }

  /** Opens the Run page: to replay a run, to ask about one, or with none, for a new question. */
  async open(run?: RunView, purpose?: "replay" | "ask"): Promise<void> {
    await this.pages.Run.open(run, purpose);
    await this.go("Run");
  }

  async refresh(): Promise<void> {
    await this.pages[this.name].refresh(false);
  }

  render(width: number, height: number): string[] {
    const { theme, dialog, message, name } = this;
    const page = dialog ?? this.pages[name];
    const isBusy = this.pages.Run.activeRun?.status === "running";
    const top = [this.bar(width), ...(this.hasBanner ? banner(width, height, isBusy, theme) : []), ""];
    const { line } = this.progress;
    const bottom = line
      ? [cut(` ${safeLine(line, 300)}`, width), ...hintLines(["esc stop"], width, theme)]
      : [
          ...(message ? wrap(theme.paint(message.tone, safeLine(message.text, 3 * width)), width - 1, " ") : []),
          ...hintLines([...page.hints(), ...(dialog ? [] : this.ownHints())], width, theme),
        ];
    const room = Math.max(1, height - top.length - bottom.length);
    const body = page.render(width, room);
    this.layout.top = top.length;
    return [...top, ...fill(body, room), ...bottom];
  }

  interrupt(key: string): boolean {
    const isStopped = ["escape", "ctrl+c", "ctrl+d"].includes(key) && this.progress.stop();
    // Ctrl-D goes on to quit.
    return isStopped && key !== "ctrl+d";
  }

  async handle(input: Input): Promise<void> {
    const { dialog, name } = this;
    const page = dialog ?? this.pages[name];
    this.message = undefined;
    if (input.kind === "click" && input.row === 0) {
      const clicked = PAGES[this.layout.tabEnds.findIndex((end) => input.column < end)];
      return clicked && !dialog ? this.go(clicked) : undefined;
    }
    if (input.kind !== "key")
      return page.handle(input.kind === "click" ? { ...input, row: input.row - this.layout.top } : input);

    const { key } = input;
    if (key === "ctrl+b") this.hasBanner = !this.hasBanner;
    else if (dialog) return key === "ctrl+c" ? this.setDialog() : dialog.handle(input);
    else if (key === "ctrl+d" || (name !== "Run" && (key === "q" || key === "ctrl+c"))) this.screen.close();
    else if (key === "tab" || key === "shift+tab")
      return this.go(PAGES.at((PAGES.indexOf(name) + (key === "tab" ? 1 : -1)) % PAGES.length) as PageName);
    else if (/^[1-6]$/.test(key) && !this.pages[name].isTyping) return this.go(PAGES[Number(key) - 1] as PageName);
    else return page.handle(input);
  }

  private ownHints(): string[] {
    if (this.name !== "Run") return ["q quit"];
    return this.pages.Run.isTyping ? ["tab page"] : ["1-6 page", "ctrl+d quit"];
  }

  private bar(width: number): string {
    const { paint } = this.theme;
    const edge = width < COLUMNS_FOR_PADDING ? "" : " ";
    const tabs = PAGES.map(
      (name, index) => `${edge}${index + 1}${width < COLUMNS_FOR_SPACES ? "" : " "}${name}${edge}`,
    );
    this.layout.tabEnds = tabs.map((_, index) => tabs.slice(0, index + 1).join(" ").length + 1);
    return ` ${tabs.map((tab, index) => paint(PAGES[index] === this.name ? "inverse" : "dim", tab)).join(" ")}`;
  }
}

/** The name and a pulse, which moves only while a run is active: an idle screen writes nothing. */
function banner(width: number, rows: number, isBusy: boolean, { paint }: Theme): string[] {
  const [names, traces] = rows < ROWS_FOR_WORDMARK ? [["outlast"], [LOW_PULSE]] : [WORDMARK, PULSE];
  return names.map((name, index) => {
    const trace = String(traces[index]);
    const room = Math.max(0, width - name.length - 4);
    const from = isBusy ? Math.floor(Date.now() / FRAME_MS) % trace.length : 0;
    const line = trace.repeat(Math.ceil(room / trace.length) + 1).slice(from, from + room);
    return ` ${paint("cyan", paint("bold", name))}  ${paint(isBusy ? "cyan" : "dim", line)}`;
  });
}
