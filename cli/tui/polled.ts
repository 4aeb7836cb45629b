import { setTimeout as sleep } from "node:timers/promises";
import { decodeKittyPrintable, parseKey } from "@earendil-works/pi-tui";
import { messageOf } from "#engine";
import { FullScreen, type Mouse } from "./terminal.js";

/** How tmux sends these, which `parseKey` does not know. */
const TMUX_KEYS = new Map([
  ["\x1b[1~", "home"],
  ["\x1b[4~", "end"],
]);

/** `key` is a character or a name such as `enter` and `ctrl+o`, and `data` is what the terminal sent. */
export type Input = { kind: "key"; key: string; data: string } | Mouse;

export interface PolledView {
  /** Reads what is new, between frames. */
  refresh(): Promise<void>;
  render(width: number, height: number): string[];
  handle(input: Input): void | Promise<void>;
  /** Takes a key at once, if it returns true, though an earlier one is still being handled. */
  interrupt?(key: string): boolean;
  /** Receives whatever `refresh` and `handle` throw. */
  fail(message: string): void;
}

/** Runs a view that reads the store on a timer. No failure of the view ends it. */
export class PolledScreen {
  private readonly closing = new AbortController();
  /** Keys are handled in the order typed, even where one waits for the store. */
  private handling = Promise.resolve();
  private readonly screen = new FullScreen({
    render: (width, height) => this.view.render(width, height),
    onKey: (data) => {
      const key = decodeKittyPrintable(data) ?? parseKey(data) ?? TMUX_KEYS.get(data) ?? "";
      this.receive({ kind: "key", key: key === " " ? "space" : key, data });
    },
    onMouse: (mouse) => this.receive(mouse),
  });

  readonly tui = this.screen.tui;

  constructor(private readonly view: PolledView) {}

  /** Until `close`. */
  async show(everyMs: number): Promise<void> {
    const { signal } = this.closing;
    this.screen.setMouse(true);
    process.stdin.once("end", this.close);
    await this.attempt(() => this.view.refresh());
    this.screen.open();
    while (!signal.aborted) {
      await sleep(everyMs, undefined, { signal }).catch(() => undefined);
      await this.attempt(() => this.view.refresh());
    }
    await this.handling;
    this.screen.close();
  }

  readonly draw = (): void => this.screen.draw();

  readonly close = (): void => this.closing.abort();

  /** Hands the terminal to another program until `work` ends. */
  async handOver(work: () => Promise<unknown>): Promise<void> {
    this.screen.close();
    try {
      await work();
    } finally {
      this.screen.open();
    }
  }

  private receive(input: Input): void {
    if (input.kind === "key" && this.view.interrupt?.(input.key)) return;
    this.handling = this.handling.then(() => this.attempt(() => this.view.handle(input)));
  }

  private async attempt(work: () => void | Promise<void>): Promise<void> {
    try {
      if (!this.closing.signal.aborted) await work();
    } catch (error) {
      this.view.fail(messageOf(error));
    }
    this.draw();
  }
}
