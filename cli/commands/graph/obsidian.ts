import { join, resolve } from "node:path";
import { Flags } from "@oclif/core";
import { execa } from "execa";
import { printable } from "#engine";
import { INDEX } from "../../../lib/graph/obsidian/notes.js";
import { type ObsidianVault, vaultLine, writeVault } from "../../../lib/graph/obsidian/vault.js";
import { GraphCommand } from "../../graph-command.js";

/** An opener may stay for as long as the program that it started. */
const OPENER_WAIT_MS = 2000;

export default class Obsidian extends GraphCommand {
  static override summary = "Write the code graph, its branches and its decisions as an Obsidian vault.";
  static override examples = [
    "outlast graph obsidian --open",
    "outlast graph obsidian --all-branches --out ~/vaults/shop",
  ];
  static override flags = {
    out: Flags.string({ description: "The vault. By default, outlast/vault in git's own folder.", helpValue: "DIR" }),
    "all-branches": Flags.boolean({ description: "Give every branch a layer, and include every decision." }),
    open: Flags.boolean({ description: "Open it in Obsidian." }),
  };

  async run(): Promise<ObsidianVault> {
    const { flags } = await this.parse(Obsidian);
    const path = flags.out ? resolve(flags.out) : undefined;
    const vault = await writeVault(await this.graph(), { path, branches: flags["all-branches"] ? "all" : undefined });
    for (const name of vault.kept) this.logToStderr(printable(`${name} is your own, so it was left as it is.`));
    this.log(printable(vaultLine(vault)));
    if (flags.open && !(await opens(join(vault.path, `${INDEX}.md`))))
      this.logToStderr('Obsidian did not open. Start it, and choose "Open folder as vault".');
    return vault;
  }
}

function opens(note: string): Promise<boolean> {
  const program = process.platform === "darwin" ? "open" : "xdg-open";
  const address = `obsidian://open?path=${encodeURIComponent(note)}`;
  const opener = execa(program, [address], { detached: true, stdio: "ignore", reject: false });
  opener.unref();
  return new Promise((settle) => {
    const timer = setTimeout(settle, OPENER_WAIT_MS, true);
    opener.then(({ failed }) => settle(!failed)).finally(() => clearTimeout(timer));
  });
}
