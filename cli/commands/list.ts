import { Args } from "@oclif/core";
import { printable } from "#engine";
import type { Outlast } from "../../lib/client/index.js";
import { OutlastCommand } from "../command.js";
import { extensionList, harnessList, strategyList, summaryList } from "../render/lists.js";
import { indent } from "../render/text.js";

type Lister = (outlast: Outlast) => Promise<{ items: object[]; text: string }>;

const SEARCH = {
  gemini: "web_search uses Gemini: GEMINI_API_KEY is set.",
  searxng: "web_search uses SearXNG: OUTLAST_SEARXNG_URL is set.",
  none: "web_search is off. Set GEMINI_API_KEY or OUTLAST_SEARXNG_URL.",
};

export const LISTS: Record<string, Lister> = {
  async strategies(outlast) {
    const items = await outlast.fleets.strategies();
    return { items, text: strategyList(items) };
  },
  async skills(outlast) {
    const items = (await outlast.skills.list()).map(({ name, description, path }) => ({ name, description, path }));
    return { items, text: summaryList(items) };
  },
  async extensions(outlast) {
    const found = await outlast.extensions.list();
    return { items: [...found.loaded, ...found.broken], text: extensionList(found) };
  },
  async harnesses(outlast) {
    const items = await outlast.catalog.harnesses();
    return { items, text: harnessList(items) };
  },
  async tools(outlast) {
    const { TOOLS, schemaOf } = await import("../../activities/tools/index.js");
    const engine = outlast.fleets.searchEngine() ?? null;
    const added = (await outlast.extensions.list()).loaded.flatMap(({ tools }) => tools);
    const builtIn = TOOLS.map((tool) => ({
      ...schemaOf(tool),
      effect: tool.effect,
      ...(tool.name === "web_search" && { engine }),
    }));
    const items = [...builtIn, ...added.filter(({ name }) => !TOOLS.some((tool) => tool.name === name))];
    return { items, text: `${summaryList(items)}\n\n${SEARCH[engine ?? "none"]}` };
  },
};

export default class List extends OutlastCommand {
  static override summary = `List the ${Object.keys(LISTS).join(", ")}.`;
  static override examples = ["outlast list strategies"];
  static override args = {
    what: Args.string({ description: "By default, all of them.", options: Object.keys(LISTS) }),
  };

  async run(): Promise<object> {
    const { what } = (await this.parse(List)).args;
    const found: Record<string, object[]> = {};
    const blocks: string[] = [];
    for (const [name, lister] of Object.entries(LISTS)) {
      if (what && what !== name) continue;
      const { items, text } = await lister(this.outlast);
      found[name] = items;
      blocks.push(what ? printable(text) : `${this.paint("bold", name.toUpperCase())}\n${indent(printable(text))}`);
    }
    this.log(blocks.join("\n\n"));
    return (what && found[what]) || found;
  }
}
