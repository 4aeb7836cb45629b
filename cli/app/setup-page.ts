import { parseOptions, plural, SANDBOX_MODES, sumBy } from "#engine";
import type { FleetOptions } from "../../lib/client/index.js";
import { DEFAULT_CALLS, DEFAULT_DROP_AFTER, DEFAULT_WALL_MS } from "../../lib/kinds/fleet/client/fleets.js";
import { fleetOptionsSchema } from "../../lib/kinds/fleet/options.js";
import type { Input } from "../tui/polled.js";
import { pad, safe, safeLine, wrap } from "../tui/text.js";
import { pick, prompt } from "./dialogs.js";
import { ListPage, type Page } from "./page.js";

const LABEL_COLUMNS = 17;
const VALUE_COLUMNS = 14;
const MAX_VALUE_LENGTH = 500;

interface Setting {
  label: string;
  about: string;
  value: unknown;
  /** The values that the arrow keys cycle through. Without them, the value is typed. */
  choices?: readonly unknown[];
  /** Whether typed digits stay text. */
  isText?: boolean;
  /** Given undefined, it goes back to its default. */
  set(value: unknown): Promise<void>;
  /** In place of a picker or a prompt. */
  edit?(): void | Promise<void>;
}

type OptionSchema = { type?: string; enum?: unknown[]; default?: unknown; description?: string };

const SWITCH = [true, false];

const FIELDS: ReadonlyArray<[key: keyof FleetOptions, label: string, initial: unknown, about: string]> = [
  ["web", "Web", true, "Search the web and read pages"],
  ["python", "Python", true, "Run Python"],
  ["sandbox", "Sandbox", "auto", "What confines that Python"],
  ["peerUpdates", "Peer updates", true, "Add the board's news to tool results"],
  ["drop", "Drop", 0, "Agents that go dark: a fraction below 1, or a count"],
  ["dropAfter", "Drop after", DEFAULT_DROP_AFTER, "The tool calls that a victim makes first"],
  ["faults", "Faults", [], "Such as liar:agents=1,answer=41, with spaces between them"],
  ["seed", "Seed", undefined, "Chooses the victims"],
  ["maxCalls", "Max calls", DEFAULT_CALLS, "Tool calls in one turn of an agent"],
  ["maxWall", "Max time", `${DEFAULT_WALL_MS / 60_000}m`, "Such as 90s or 2h; auto is no cap"],
  ["maxTokens", "Max tokens", "auto", "In and out, for the whole fleet"],
  ["maxCost", "Max cost", "auto", "Dollars for the whole fleet"],
  ["maxAgentCost", "Max agent cost", "auto", "Dollars for each agent"],
];

/** Every setting of the next fleet, and whether it could start. */
export class SetupPage extends ListPage implements Page {
  hints(): string[] {
    return ["↑↓ move", "←→ change", "⏎ edit", "s start", "d save and start"];
  }

  async refresh(isFirst: boolean): Promise<void> {
    if (isFirst) await this.app.draft.check();
  }

  render(width: number, height: number): string[] {
    const { draft, theme } = this.app;
    const { paint } = theme;
    const agents = sumBy(draft.groups, ({ count }) => count);
    const facts = `${safe(draft.strategy)} · ${plural(agents, "agent")}${draft.isSaved ? "" : " · not saved"}`;
    const readiness = draft.problem
      ? wrap(paint("red", safeLine(draft.problem, 300)), width - 1, paint("red", " ✗ "), "   ")
      : [` ${paint("green", "✓ Ready")} ${paint("dim", `· ${facts}`)}`];
    const rows = this.settings().map(({ label, value, about }) => {
      const shown = safeLine(textOf(value), MAX_VALUE_LENGTH).padEnd(VALUE_COLUMNS);
      const tone = value === true ? "green" : value === false ? "dim" : "cyan";
      return `${pad(safe(label), LABEL_COLUMNS)}${paint(tone, shown)}${width < 60 ? "" : ` ${paint("dim", safe(about))}`}`;
    });
    const top = [...readiness, ""];
    return [...top, ...this.list.render(rows, width, height - top.length, top.length)];
  }

  async handle(input: Input): Promise<void> {
    const { app } = this;
    const settings = this.settings();
    const key = this.list.handle(input, settings.length);
    const setting = settings[this.list.index] as Setting;
    const { choices, value } = setting;
    if (key === "s" || key === "d") return this.start(key === "d");
    if (choices && (key === "left" || key === "right" || key === "space" || (key === "enter" && choices === SWITCH)))
      return setting.set(choices.at((choices.indexOf(value) + (key === "left" ? -1 : 1)) % choices.length));
    if (key !== "enter" && key !== "right" && key !== "space") return;

    if (setting.edit) return setting.edit();
    const label = setting.label.trim();
    if (choices) {
      const named = choices.map((choice) => ({ value: textOf(choice) }));
      return pick(app, label, named, textOf(value), (name) => setting.set(choices.find((one) => textOf(one) === name)));
    }
    const current = value === undefined ? "" : [value].flat().join(" ");
    prompt(app, label, `${setting.about}. Leave it empty for the default.`.replace(/^\. /, ""), current, (typed) => {
      const read = Array.isArray(value)
        ? typed.split(/\s+/)
        : !setting.isText && /^(\d+\.?\d*|\.\d+)$/.test(typed)
          ? Number(typed)
          : typed;
      return setting.set(typed ? read : undefined);
    });
  }

  private async start(isSaving: boolean): Promise<void> {
    const { app } = this;
    const saved = isSaving ? `Saved in ${await app.draft.save()}. ` : "";
    await app.draft.check();
    if (app.draft.problem) return app.say(`${saved}A fleet cannot start yet.`, "red");
    await app.open();
    if (saved) app.say(saved.trim(), "green");
  }

  private settings(): Setting[] {
    const { app } = this;
    const { draft } = app;
    const strategies = draft.strategies.map(({ name, summary }) => ({ value: name, about: summary }));
    const chosen = draft.strategies.find(({ name }) => name === draft.strategy);
    const options = Object.entries((chosen?.options.properties ?? {}) as Record<string, OptionSchema>);
    const useStrategy = (name: unknown): Promise<void> => draft.useStrategy(String(name));
    return [
      {
        label: "Strategy",
        about: chosen?.summary ?? "",
        value: draft.strategy,
        set: useStrategy,
        choices: strategies.map(({ value }) => value),
        edit: () => pick(app, "Strategy", strategies, draft.strategy, useStrategy),
      },
      ...options.map(([name, schema]) => this.option(name, schema)),
      { label: "Fleet", about: "", value: draft.fleet, set: async () => {}, edit: () => app.go("Fleet") },
      ...FIELDS.map(
        ([key, label, initial, about]): Setting => ({
          label,
          about,
          value: draft.values[key] ?? initial,
          choices: key === "sandbox" ? SANDBOX_MODES : typeof initial === "boolean" ? SWITCH : undefined,
          set(value = initial) {
            parseOptions(fleetOptionsSchema, { [key]: value });
            return draft.change({ [key]: value });
          },
        }),
      ),
      {
        label: "Banner",
        about: "Saved at once",
        value: app.hasBanner,
        choices: SWITCH,
        async set(value) {
          app.hasBanner = Boolean(value);
          await app.outlast.settings.save({ banner: app.hasBanner });
        },
      },
    ];
  }

  private option(name: string, schema: OptionSchema): Setting {
    const { draft } = this.app;
    return {
      label: `  ${name}`,
      about: schema.description?.replace(/\.$/, "") ?? "",
      value: draft.values.options?.[name] ?? schema.default,
      choices: schema.type === "boolean" ? SWITCH : schema.enum,
      // The strategy reads text as a number where it wants one, as it does for -o.
      isText: schema.type !== "number" && schema.type !== "integer",
      set: (value = schema.default) => draft.change({ options: { ...draft.values.options, [name]: value } }),
    };
  }
}

function textOf(value: unknown): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  return value === undefined ? "auto" : [value].flat().join(" ") || "none";
}
