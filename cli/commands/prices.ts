import { writeFile } from "node:fs/promises";
import { Args, Flags } from "@oclif/core";
import { plural } from "#engine";
import type { ModelInfo } from "../../lib/client/index.js";
import { OutlastCommand } from "../command.js";
import { AXES } from "../fleet/flags.js";
import { priceLinks, priceTable } from "../render/models.js";

export default class Prices extends OutlastCommand {
  static override summary = "Show what models cost, in dollars for a million tokens.";
  static override examples = ["outlast prices --update", "outlast prices sonnet local/m"];
  static override strict = false;
  static override args = { model: Args.string({ description: "By default, the usual ones." }) };
  static override flags = {
    update: Flags.boolean({ description: "Refresh the prices from OpenRouter's list first." }),
    md: Flags.boolean({ description: "Print a Markdown table, or write it to an argument that ends in .md." }),
    fleet: Flags.string({ ...AXES.fleet, description: "Show the models of this fleet." }),
  };

  async run(): Promise<ModelInfo[]> {
    const { argv, flags } = await this.parse(Prices);
    if (flags.update) this.notice(`Saved the prices of ${plural(await this.outlast.catalog.updatePrices(), "model")}.`);
    const words = argv.map(String);
    const file = flags.md ? words.find((word) => word.endsWith(".md")) : undefined;
    const members = flags.fleet === undefined ? [] : this.outlast.fleets.models(flags.fleet);
    const models = await this.outlast.catalog.models([...words.filter((word) => word !== file), ...members]);
    const table = priceTable(models, flags.md);
    if (file) await writeFile(file, `${table}\n\n${priceLinks(models)}\n`);
    this.log(file ?? table);
    return models;
  }
}
