import { execa } from "execa";
import { PROVIDERS, parseModel } from "#engine";
import { type KeyInfo, OutlastError } from "../../lib/client/index.js";
import type { Input } from "../tui/polled.js";
import { pad, safe, wrap } from "../tui/text.js";
import { ListPage, type Page } from "./page.js";

const SEARCH_VARIABLES = ["GEMINI_API_KEY", "OUTLAST_SEARXNG_URL"];
const NO_KEY = "A model on this machine needs no key: add llama-qwen-4b on page 5.";

/** Which keys are set, where from, and which the fleet needs. It never shows a value. */
export class KeysPage extends ListPage implements Page {
  private keys: KeyInfo[] = [];
  private needed = new Set<string | undefined>();

  hints(): string[] {
    return ["e edit the key file", "r reload"];
  }

  async refresh(isFirst: boolean): Promise<void> {
    if (!isFirst) return;
    const { outlast, draft } = this.app;
    this.keys = outlast.settings.keys();
    this.needed = new Set(draft.groups.flatMap(({ label }) => this.variablesOf(label)));
    await draft.check();
  }

  render(width: number, height: number): string[] {
    const { paint } = this.app.theme;
    const hasWeb = this.app.draft.values.web !== false;
    const widest = Math.max(0, ...this.keys.map(({ name }) => name.length));
    const rows = this.keys.map(({ name, source }) => {
      const isNeeded = this.needed.has(name);
      const use = isNeeded ? "needed" : hasWeb && SEARCH_VARIABLES.includes(name) ? "for search" : "";
      const [tone, mark] = source
        ? (["green", "✓"] as const)
        : isNeeded
          ? (["red", "✗"] as const)
          : (["dim", "·"] as const);
      const where = width < 60 ? "" : `  ${paint("dim", safe(source ?? "not set"))}`;
      return `${paint(tone, mark)} ${pad(name, widest)}  ${paint(isNeeded ? tone : "dim", pad(use, 10))}${where}`;
    });
    const { name, source } = this.keys[this.list.index] ?? {};
    const about = source ? `${name} comes from ${source}.` : `${name} is not set.`;
    const offer = this.keys.some((key) => key.source) ? "" : ` ${NO_KEY}`;
    const note = ["", ...wrap(paint("dim", safe(about + offer)), width - 1, "  ")];
    const heading = paint("dim", `    ${pad("VARIABLE", widest)}  ${pad("USE", 10)}${width < 60 ? "" : "  FROM"}`);
    return [heading, ...this.list.render(rows, width, Math.min(rows.length, height - 1 - note.length), 1), ...note];
  }

  async handle(input: Input): Promise<void> {
    const { app } = this;
    const key = this.list.handle(input, this.keys.length);
    if (key !== "e" && key !== "r") return;
    if (key === "e") {
      const path = app.outlast.settings.keyFile();
      // The variable may hold arguments, as in `code --wait`.
      const editor = process.env.VISUAL || process.env.EDITOR || "vi";
      await app.screen.handOver(async () => {
        const { failed } = await execa("sh", ["-c", `${editor} "$1"`, "sh", path], { stdio: "inherit", reject: false });
        if (failed) throw new OutlastError(`${editor} failed. Set EDITOR, or edit ${path} yourself and press r.`);
      });
    }
    await this.refresh(true);
    app.say("Reloaded.", "green");
  }

  /** A member that cannot be read needs nothing: the Fleet page says what is wrong with it. */
  private variablesOf(label: string): Array<string | undefined> {
    try {
      return this.app.outlast.fleets.models(label).map((model) => {
        const { keyVariable, keyOptional, urlVariable } = PROVIDERS[parseModel(model).provider];
        return keyOptional ? urlVariable : keyVariable;
      });
    } catch {
      return [];
    }
  }
}
