import { Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { plural } from "../../lib/engine/text.js";
import { isAtLeast, isOpen } from "../../lib/kinds/scan/findings.js";
import { SEVERITIES } from "../../lib/kinds/scan/model.js";
import { sarifOf } from "../../lib/kinds/scan/sarif.js";
import { EXIT_CODES, FAILED, INTERRUPTED } from "../exit-codes.js";
import { limitFlags, limitOptions, runFlags } from "../flags/run.js";
import { RunCommand } from "../run-command.js";
import { scanSheet } from "../scan/findings.js";
import { scanChoices, scanFlags } from "../scan/flags.js";

const { model, context, detach, id, notify } = runFlags;

export default class Scan extends RunCommand {
  static override summary = "Have read-only agents review what was committed since the last scan.";
  static override description =
    "The first scan reads the whole repository. With no new commit, no model is called. It exits with 3 if anything was left unreviewed.";
  static override examples = [
    "<%= config.bin %> scan --preset security --max-cost 2",
    '<%= config.bin %> scan --fetch --prompt "Migrations that would lock a large table"',
    "<%= config.bin %> scan --since origin/main --format sarif --fail-on high > outlast.sarif",
  ];
  static override flags = {
    ...scanFlags,
    since: Flags.string({
      description: "Read what the branch has added since it left this revision, and remember nothing.",
      helpValue: "REF",
    }),
    format: Flags.option({
      options: ["text", "json", "sarif"] as const,
      description: "By default, text.",
      exclusive: ["json", "detach"],
    })(),
    "fail-on": Flags.option({
      options: SEVERITIES,
      description: "Exit with 1 if a finding of at least this severity is new, open or unknown.",
      exclusive: ["detach"],
    })(),
    ...{ model, context, detach, id, notify },
    "fallback-model": runFlags["fallback-model"],
    ...limitFlags,
  };

  async run(): Promise<RunView> {
    const { flags } = await this.parse(Scan);
    const { root, since, model, context, id, notify, "fallback-model": fallbackModel, "fail-on": least } = flags;
    const options = { root, since, model, context, id, notify, fallbackModel };
    // Whatever goes wrong from here on, the change was not reviewed.
    process.exitCode = EXIT_CODES.stopped;
    const started = await this.outlast.scans.start({ ...scanChoices(flags), ...limitOptions(flags), ...options });
    const run = await this.follow(started, flags, { quiet: true });
    if (flags.detach) {
      process.exitCode = 0;
      return run;
    }

    if (flags.format === "sarif") this.logJson(sarifOf(run, this.config.version));
    else if (flags.format === "json") this.logJson(run);
    else if (run.answer) this.log(scanSheet(run));
    const failing = (run.findings ?? []).filter((finding) => least && isOpen(finding) && isAtLeast(finding, least));
    if (failing.length > 0 && process.exitCode !== INTERRUPTED) {
      this.notice(`--fail-on ${least}: ${plural(failing.length, "open finding")}.`);
      process.exitCode = FAILED;
    }
    return run;
  }
}
