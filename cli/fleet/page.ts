import { ALIASES } from "#engine";
import { parseFleet } from "../../lib/kinds/fleet/members.js";
import { pick, prompt } from "../app/dialogs.js";
import type { AgentGroup } from "../app/draft.js";
import { ListPage, type Page } from "../app/page.js";
import type { Input } from "../tui/polled.js";
import { pad, safeLine, visibleWidth, wrap } from "../tui/text.js";

const OTHER = "other…";
const SYNTAX = "An alias, PROVIDER/ID or HARNESS@BACKEND:MODEL, and optionally *COUNT.";
const OFFERED = [
  ...[...ALIASES].map(([value, about]) => ({ value, about })),
  { value: "mock@local:42", about: "needs no key, and answers 42" },
  { value: OTHER, about: "type any model" },
];

/** The fleet's groups of agents, each with whether it could run from here. */
export class FleetPage extends ListPage implements Page {
  private readonly toDownload = new Set<string>();
  private problems = new Map<string, string | undefined>();

  hints(): string[] {
    return ["a add", "e edit", "x remove", "+/- count"];
  }

  async refresh(isFirst: boolean): Promise<void> {
    const { draft, outlast } = this.app;
    if (isFirst) this.problems = new Map();
    for (const { label } of draft.groups.filter((group) => !this.problems.has(group.label))) {
      const problem = await draft.problemWith({ fleet: label, strategy: "single", drop: 0, faults: [] });
      const local = problem ? [] : outlast.fleets.models(label).filter((name) => name.startsWith("llama/"));
      const [model] = local.length > 0 ? await outlast.catalog.models(local) : [];
      this.toDownload[model?.downloaded === false ? "add" : "delete"](label);
      this.problems.set(label, problem);
    }
  }

  render(width: number, height: number): string[] {
    const { paint } = this.app.theme;
    const { groups } = this.app.draft;
    const labels = groups.map(({ label }) => safeLine(label, 200));
    const widest = Math.min(width - 22, Math.max(12, ...labels.map(visibleWidth)));
    let first = 0;
    const rows = groups.map(({ label, count }, index) => {
      const ids = count > 1 ? `a${first}–${first + count - 1}` : `a${first}`;
      first += count;
      const problem = this.problems.get(label);
      const readiness = this.toDownload.has(label) ? "✓ downloads when first used" : "✓ ready";
      const status = problem ? paint("red", `✗ ${safeLine(problem, 300)}`) : paint("green", readiness);
      const name = pad(String(labels[index]), widest);
      return `${paint("dim", pad(ids, 6))} ${name} ${pad(`× ${count}`, 5)} ${this.problems.has(label) ? status : ""}`;
    });
    const problem = this.problems.get(groups[this.list.index]?.label ?? "");
    const note = problem ? ["", ...wrap(paint("red", safeLine(problem, 300)), width - 1, "  ")] : [];
    const heading = paint("dim", `  ${pad("AGENTS", 6)} ${pad("MODEL", widest)} COUNT STATUS`);
    return [heading, ...this.list.render(rows, width, Math.min(rows.length, height - 1 - note.length), 1), ...note];
  }

  async handle(input: Input): Promise<void> {
    const { app, list } = this;
    const { groups } = app.draft;
    const key = list.handle(input, groups.length);
    const { label, count } = groups[list.index] as AgentGroup;
    const put = async (at: number, text: string): Promise<void> => {
      parseFleet(text);
      await app.draft.useGroups(groups.toSpliced(at, 1, { label: text, count: 1 }));
      list.index = at;
      await this.refresh(false);
    };
    switch (key) {
      case "a":
        return pick(app, "Add agents", OFFERED, "", (value) =>
          value === OTHER
            ? prompt(app, "Add agents", SYNTAX, "", (text) => put(groups.length, text))
            : put(groups.length, value),
        );
      case "e":
      case "enter":
        return prompt(app, "Edit agents", SYNTAX, `${label}*${count}`, (text) => put(list.index, text));
      case "x":
        if (groups.length === 1) return app.say("A fleet needs an agent. Add another before removing this one.");
        await app.draft.useGroups(groups.toSpliced(list.index, 1));
        list.index = Math.min(list.index, groups.length - 2);
        return;
      case "+":
      case "=":
      case "right":
        return put(list.index, `${label}*${count + 1}`);
      case "-":
      case "left":
        return put(list.index, `${label}*${Math.max(1, count - 1)}`);
    }
  }
}
