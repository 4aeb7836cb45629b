import { Session } from "../../lib/client/session.js";
import { type DoctorResult, runChecks } from "../../worker/checks.js";
import { OutlastCommand } from "../command.js";
import { FAILED } from "../exit-codes.js";
import { checkList } from "../render/checks.js";

export default class Doctor extends OutlastCommand {
  static override summary = "Check that this machine can run agents, and say how to mend what it cannot.";
  static override description =
    "It installs nothing, starts no service and calls no hosted model. It exits with 1 on a problem, but not on a warning.";
  static override examples = ["<%= config.bin %> doctor"];

  async run(): Promise<{ ok: boolean; checks: DoctorResult[] }> {
    await this.parse(Doctor);
    const session = new Session(process.cwd(), this.variables, (text) => this.notice(text));
    const checks = await runChecks(session).finally(() => session.close());
    this.log(checkList(checks, this.paint));
    const ok = checks.every(({ status }) => status !== "problem");
    if (!ok) process.exitCode = FAILED;
    return { ok, checks };
  }
}
