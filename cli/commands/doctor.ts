import { printable } from "#engine";
import { type DoctorResult, runChecks } from "../../worker/checks.js";
import { OutlastCommand } from "../command.js";
import { FAILED } from "../exit-codes.js";
import type { Paint } from "../render/text.js";

const TONES = { ok: "green", warning: "yellow", problem: "red" } as const;
const STATUS_WIDTH = 7;

export default class Doctor extends OutlastCommand {
  static override summary = "Check that this machine can run agents, and say how to fix what it cannot.";
  static override description =
    "It installs nothing, starts no service and calls no hosted model. It exits with 1 on a problem, but not on a warning.";
  static override examples = ["outlast doctor"];

  async run(): Promise<{ ok: boolean; checks: DoctorResult[] }> {
    await this.parse(Doctor);
    const session = this.newSession();
    const checks = await runChecks(session).finally(() => session.close());
    this.log(checkList(checks, this.paint));
    const ok = checks.every(({ status }) => status !== "problem");
    if (!ok) process.exitCode = FAILED;
    return { ok, checks };
  }
}

/** A line for each check, with its fix beneath. */
function checkList(checks: readonly DoctorResult[], paint: Paint): string {
  const width = Math.max(...checks.map(({ name }) => name.length));
  const margin = " ".repeat(STATUS_WIDTH + width + 4);
  const lines = checks.flatMap((check) => [
    `${paint(TONES[check.status], check.status.padEnd(STATUS_WIDTH))}  ${check.name.padEnd(width)}  ${printable(check.detail)}`,
    ...("mend" in check && check.mend ? [margin + paint("bold", printable(check.mend))] : []),
  ]);
  return lines.join("\n");
}
