import { Flags } from "@oclif/core";
import { plural, printable, UsageError } from "#engine";
import type { RunView, ScanEstimate } from "../../lib/client/index.js";
import { estimateText } from "../../lib/kinds/scan/estimate.js";
import { markdownOf } from "../../lib/kinds/scan/markdown.js";
import { isAtLeast, isOpen, PRESETS, SEVERITIES } from "../../lib/kinds/scan/model.js";
import { sarifOf } from "../../lib/kinds/scan/sarif.js";
import { RunCommand } from "../command.js";
import { EXIT_CODES, FAILED, INTERRUPTED } from "../exit-codes.js";
import { asOptions, limitFlags, modelSettingFlags, runFlags, without } from "../flags/run.js";
import { scanSheet } from "../scan/findings.js";
import { verifyAndFixFlags } from "../scan/flags.js";

const { model, context, detach, id, notify } = runFlags;

export default class Scan extends RunCommand {
  static override summary = "Have read-only agents review what was committed since the last scan.";
  static override description =
    "The first scan reads the whole repository. With no new commit, no model is called. It exits with 3 if anything was left unreviewed.";
  static override examples = [
    "outlast scan --preset security --max-cost 2",
    'outlast scan --fetch --prompt "Migrations that would lock a large table"',
    "outlast scan --since origin/main --format sarif --fail-on high > outlast.sarif",
  ];
  static override flags = {
    root: Flags.string({ description: "The repository, or a folder of it. By default, this one.", helpValue: "DIR" }),
    prompt: Flags.string({ description: "What to look for, in your own words.", helpValue: "TEXT" }),
    preset: Flags.option({ options: PRESETS, description: "What to look for. With no prompt, review." })(),
    branch: Flags.string({ description: "The branch to scan. By default, the one checked out.", helpValue: "NAME" }),
    fetch: Flags.boolean({ description: "Fetch the branch from its remote, and scan that.", allowNo: true }),
    from: Flags.string({ description: "Set the mark here first. HEAD starts from now.", helpValue: "REF" }),
    since: Flags.string({
      description: "Read what the branch has added since it left this revision, and remember nothing.",
      helpValue: "REF",
    }),
    ...verifyAndFixFlags,
    "dry-run": Flags.boolean({
      description: "Say what it would read and about what that would cost, and start nothing.",
      exclusive: ["detach"],
    }),
    format: Flags.option({
      options: ["text", "json", "sarif", "markdown"] as const,
      description: "By default, text. `outlast show RUN --format` gives another, at no cost.",
      exclusive: ["json", "detach"],
    })(),
    "fail-on": Flags.option({
      options: SEVERITIES,
      description: "Exit with 1 if a finding of at least this severity is new, open or unknown.",
      exclusive: ["detach"],
    })(),
    ...{ model, context, detach, id, notify },
    "fallback-model": runFlags["fallback-model"],
    ...modelSettingFlags,
    ...limitFlags,
  };

  async run(): Promise<RunView | ScanEstimate> {
    const { flags } = await this.parse(Scan);
    const least = flags["fail-on"];
    const options = asOptions(without(Scan.flags, "format", "fail-on", "detach", "dry-run"), flags);
    if (flags["dry-run"]) {
      if (flags.format === "sarif" || flags.format === "markdown")
        throw new UsageError(`--dry-run has no findings to give as ${flags.format}. It takes --format text or json.`);
      const estimate = await this.outlast.scans.estimate(options);
      if (flags.format === "json") this.logJson(estimate);
      else this.log(printable(estimateText(estimate)));
      return estimate;
    }
    // Whatever goes wrong from here on, the change was not reviewed.
    process.exitCode = EXIT_CODES.stopped;
    const run = await this.follow(await this.outlast.scans.start(options), flags, { quiet: true });
    if (flags.detach) {
      process.exitCode = 0;
      return run;
    }

    if (flags.format === "sarif") this.logJson(sarifOf(run, this.config.version));
    else if (flags.format === "markdown") this.log(markdownOf(run, { failOn: least }));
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
