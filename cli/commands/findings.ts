import { Flags } from "@oclif/core";
import { printable } from "#engine";
import type { StandingFinding } from "../../lib/client/index.js";
import { findingLine } from "../../lib/kinds/scan/model.js";
import { OutlastCommand } from "../command.js";
import { findingList } from "../scan/findings.js";

export default class Findings extends OutlastCommand {
  static override summary = "List what scans have found in this repository, or dismiss a finding.";
  static override examples = ["outlast findings", "outlast findings --dismiss 3fa85f64"];
  static override flags = {
    root: Flags.string({ description: "The repository. By default, this one.", helpValue: "DIR" }),
    dismiss: Flags.string({ description: "Never announce or fail on this finding again.", helpValue: "ID" }),
    restore: Flags.string({ description: "Take a dismissal back.", helpValue: "ID", exclusive: ["dismiss"] }),
  };

  async run(): Promise<StandingFinding | StandingFinding[]> {
    const { root, dismiss, restore } = (await this.parse(Findings)).flags;
    const { scans } = this.outlast;
    const name = dismiss ?? restore;
    if (name !== undefined) {
      const finding = await scans[dismiss === undefined ? "restore" : "dismiss"](name, { root });
      this.log(printable(`Now ${finding.state}: ${findingLine(finding)}`));
      return finding;
    }

    const findings = await scans.findings({ root });
    this.log(findingList(findings) || "No finding is open. `outlast scan` looks for some.");
    return findings;
  }
}
