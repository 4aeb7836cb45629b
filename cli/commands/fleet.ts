import { homedir } from "node:os";
import { Flags } from "@oclif/core";
import { expandHome } from "#engine";
import type { RunView } from "../../lib/client/index.js";
import { textArg, textOrStdin } from "../command.js";
import { INTERRUPTED } from "../exit-codes.js";
import { transcriptFlags } from "../flags/run.js";
import { FleetCommand } from "../fleet/command.js";
import { dashboardFlag, fleetFlags, fleetOptions, saveFlags } from "../fleet/flags.js";
import { FollowUpPrompt } from "../turn/follow-ups.js";

export default class Fleet extends FleetCommand {
  static override summary = "Give a fleet of agents a question, and watch them reach an answer.";
  static override description =
    "Ctrl-C stops the fleet. Closing the terminal does not: `outlast attach last` comes back to it.";
  static override examples = [
    'outlast fleet "What is the answer?" -f "mock@local:42*2,mock@local:41*2,mock@local:40" --no-web --seed 4',
    'outlast fleet "Which element melts last?" -s vote -f "haiku*7" --drop 0.5 --seed 7 --max-cost 1',
  ];
  static override args = { question: textArg("The question") };
  static override flags = {
    ...fleetFlags,
    ...transcriptFlags,
    dashboard: dashboardFlag,
    "no-followup": Flags.boolean({ description: "Do not open the prompt for questions when the run ends." }),
    ...saveFlags,
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Fleet);
    const options = fleetOptions(flags);
    this.requireTerminal(flags);
    const usualDir = flags["no-save"] || flags.detach ? undefined : this.setting("OUTLAST_RUNS_DIR");
    // No shell has expanded `~` in a value from `.env`.
    const runsDir = flags["runs-dir"] ?? (usualDir && expandHome(usualDir, homedir()));
    this.requireWritable("--runs-dir", runsDir);

    const started = await this.outlast.fleets.start(await textOrStdin(args.question), options);
    const run = await this.watch(started, flags);
    if (flags.detach) return run;

    // Saved before the prompt, which a closed terminal may end, and again after it, with the questions.
    const folder = runsDir && (await this.save(run, runsDir));
    const later: RunView[] = [];
    if (!flags["no-followup"] && this.canAskAbout(run)) {
      const view = { full: flags.full, plain: flags.plain };
      await new FollowUpPrompt(this.outlast, run.id, { view, onStart: (another) => later.push(another) }).converse();
      if (folder) await this.outlast.records.export(run.id, folder);
    }
    if (runsDir) for (const another of later) await this.save(another, runsDir);
    if (flags["no-save"]) for (const own of [run, ...later]) await this.discard(own);
    return run;
  }

  private canAskAbout({ status }: RunView): boolean {
    const isAttended = process.stdin.isTTY && process.stdout.isTTY && process.exitCode !== INTERRUPTED;
    return isAttended && !this.jsonEnabled() && status !== "paused";
  }
}
