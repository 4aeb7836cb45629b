import { Args, Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { locateHome } from "../../lib/system/home.js";
import { loadEnvironment } from "../../lib/system/settings.js";
import { findTemporal, installTemporal } from "../../worker/temporal-program.js";
import { OutlastCommand } from "../command.js";
import { playDemo } from "../demo/play.js";
import { turnDemo } from "../demo/turn.js";
import { workDemo } from "../demo/work.js";

export default class Demo extends OutlastCommand {
  static override summary = "Watch scripted agents work while their worker is killed. Needs no key.";
  static override examples = ["outlast demo", "outlast demo work --keep"];
  static override args = {
    name: Args.string({
      description: "run: one agent fixes a failing test. work: three tasks land on a branch.",
      options: ["run", "work"],
      default: "run",
    }),
  };
  static override flags = { keep: Flags.boolean({ description: "Keep the scratch repository and its journal." }) };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Demo);
    // The demo has a service of its own to kill, but Temporal is installed where real runs will find it.
    const home = locateHome(this.variables);
    let temporal = findTemporal(home, loadEnvironment(home, process.cwd(), this.variables).settings);
    if (!temporal) this.notice("Installing Temporal, once. This can take a minute.");
    temporal ??= await installTemporal(home);

    const out = this.jsonEnabled() ? process.stderr : process.stdout;
    return playDemo(args.name === "work" ? workDemo : turnDemo, {
      env: { ...this.variables, OUTLAST_TEMPORAL_BIN: temporal },
      out,
      keep: flags.keep,
    });
  }
}
