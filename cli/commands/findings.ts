import { Flags } from "@oclif/core";
import { printable } from "#engine";
import type { StandingFinding } from "../../lib/client/index.js";
import { findingLine } from "../../lib/kinds/scan/model.js";
import { findCheckoutTop } from "../../lib/system/git.js";
import { OutlastCommand } from "../command.js";
import { findingList } from "../scan/findings.js";

export default class Findings extends OutlastCommand {
  static override summary = "List what scans have found, or dismiss a finding.";
  static override description = "Outside a repository, it covers all that were scanned.";
  static override examples = [
    "outlast findings --all",
    'outlast findings --dismiss 3fa85f64 --reason "The gateway checks this."',
  ];
  static override flags = {
    root: Flags.string({ description: "The repository. By default, this one.", helpValue: "DIR" }),
    all: Flags.boolean({ description: "List every repository's.", exclusive: ["root", "dismiss", "restore"] }),
    rejected: Flags.boolean({ description: "Also show what verifiers rejected. The JSON always has it." }),
    dismiss: Flags.string({ description: "Never announce or fail on this finding again.", helpValue: "ID" }),
    reason: Flags.string({
      description: "Dismiss it for the whole team, in .outlast/scan.toml. Without this, for you alone.",
      helpValue: "TEXT",
      dependsOn: ["dismiss"],
    }),
    restore: Flags.string({ description: "Take a dismissal back.", helpValue: "ID", exclusive: ["dismiss"] }),
  };

  async run(): Promise<StandingFinding | StandingFinding[]> {
    const { root, all, rejected, dismiss, reason, restore } = (await this.parse(Findings)).flags;
    const { scans } = this.outlast;
    const name = dismiss ?? restore;
    if (name !== undefined) {
      const finding = await (dismiss === undefined
        ? scans.restore(name, { root })
        : scans.dismiss(name, { root, reason }));
      this.log(printable(`Now ${finding.state}: ${findingLine(finding)}`));
      return finding;
    }

    const findings = await scans.findings({ root, all });
    const namesRepository = all || (root === undefined && !findCheckoutTop(process.cwd()));
    this.log(findingList(findings, { rejected, namesRepository }));
    return findings;
  }
}
