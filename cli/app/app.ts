import type { Outlast, RunView } from "../../lib/client/index.js";
import { FleetPage } from "../fleet/page.js";
import { FRAME_MS } from "../render/screen.js";
import type { Tone } from "../render/style.js";
import { type Input, PolledScreen, type PolledView } from "../tui/polled.js";
import { fill, safeLine, wrap } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";
import { banner } from "./banner.js";
import { Draft } from "./draft.js";
import { hintLines } from "./hints.js";
import { KeysPage } from "./keys-page.js";
import { PAGES, type Page, type PageName, type Panel, type Shell } from "./page.js";
import { RunPage } from "./run-page.js";
import { RunsPage } from "./runs-page.js";
import { SetupPage } from "./setup-page.js";

/** With less, the tabs lose their padding. */
const COLUMNS_FOR_PADDING = 48;

/** The page bar, the banner, one page and its hints. */
export class App implements PolledView, Shell {
  readonly screen: PolledScreen = new PolledScreen(this);
  readonly draft: Draft;
  hasBanner: boolean;
  private readonly pages: Record<PageName, Page> & { Run: RunPage };
  private name: PageName = "Setup";
  private dialog: Panel | undefined;
  private message: { text: string; tone: Tone } | undefined;
  /** Where the last frame put things, for clicks. */
  private layout = { top: 0, tabEnds: [] as number[] };

  constructor(
    readonly outlast: Outlast,
    readonly theme: Theme,
  ) {
    theme.onChange = this.screen.draw;
    this.draft = new Draft(outlast);
    this.hasBanner = outlast.settings.saved().banner;
    this.pages = {
      Setup: new SetupPage(this),
      Fleet: new FleetPage(this),
      Keys: new KeysPage(this),
      Run: new RunPage(this),
      Runs: new RunsPage(this),
    };
  }

  /** Until the user quits. Gives the run that was left at work, if one was. */
  async show(): Promise<RunView | undefined> {
    await this.go("Setup");
    await this.screen.show(FRAME_MS);
    const { atWork } = this.pages.Run;
    await this.pages.Run.close();
    return atWork;
  }

  say(text: string, tone: Tone = "yellow"): void {
    this.message = text ? { text, tone } : undefined;
    this.screen.draw();
  }

  fail(message: string): void {
    this.say(message, "red");
  }

  async go(name: PageName): Promise<void> {
    await this.pages[name].refresh(true).finally(() => (this.name = name));
  }

  cover(dialog?: Panel): void {
    this.dialog = dialog;
  }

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
    const isAtWork = this.pages.Run.atWork?.status === "running";
    const top = [this.bar(width), ...(this.hasBanner ? banner(width, height, isAtWork, theme) : []), ""];
    const bottom = [
      ...(message ? wrap(theme.paint(message.tone, safeLine(message.text, 3 * width)), width - 1, " ") : []),
      ...hintLines([...page.hints(), ...(dialog ? [] : this.ownHints())], width, theme),
    ];
    const room = Math.max(1, height - top.length - bottom.length);
    const body = page.render(width, room);
    this.layout.top = top.length;
    return [...top, ...fill(body, room), ...bottom];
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
    else if (dialog) return key === "ctrl+c" ? this.cover() : dialog.handle(input);
    else if (key === "ctrl+d" || (name !== "Run" && (key === "q" || key === "ctrl+c"))) this.screen.close();
    else if (key === "tab" || key === "shift+tab")
      return this.go(PAGES.at((PAGES.indexOf(name) + (key === "tab" ? 1 : -1)) % PAGES.length) as PageName);
    else if (/^[1-5]$/.test(key) && !this.pages[name].isTyping) return this.go(PAGES[Number(key) - 1] as PageName);
    else return page.handle(input);
  }

  private ownHints(): string[] {
    if (this.name !== "Run") return ["q quit"];
    return this.pages.Run.isTyping ? ["tab page"] : ["1-5 page", "ctrl+d quit"];
  }

  private bar(width: number): string {
    const { paint } = this.theme;
    const edge = width < COLUMNS_FOR_PADDING ? "" : " ";
    const tabs = PAGES.map((name, index) => `${edge}${index + 1} ${name}${edge}`);
    this.layout.tabEnds = tabs.map((_, index) => tabs.slice(0, index + 1).join(" ").length + 1);
    return ` ${tabs.map((tab, index) => paint(PAGES[index] === this.name ? "inverse" : "dim", tab)).join(" ")}`;
  }
}
