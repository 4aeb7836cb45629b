import { Flags } from "@oclif/core";
import { formatCost, MAX_TIMER_MS, parseDuration, printable, sumBy, UsageError } from "#engine";
import { type DoctorResult, runChecks } from "../../worker/checks.js";
import { OutlastCommand } from "../command.js";
import { FAILED } from "../exit-codes.js";
import { REPEATED } from "../flags/run.js";
import type { Paint } from "../render/text.js";

const TONES = { ok: "green", warning: "yellow", problem: "red" } as const;
const STATUS_WIDTH = 7;
const DEFAULT_TIMEOUT = "90s";

export default class Doctor extends OutlastCommand {
  static override summary = "Check that this machine can run agents, and say how to fix what it cannot.";
  static override description =
    "It installs nothing, starts no service and, without --live, calls no model. It exits with 1 on a problem, but not on a warning.";
  static override examples = ["outlast doctor", "outlast doctor --live"];
  static override flags = {
    live: Flags.boolean({
      description: "Have a model of each provider that has a key call a tool. That costs about a cent for each.",
    }),
    model: Flags.string({ ...REPEATED, description: "Try only this model.", helpValue: "NAME", dependsOn: ["live"] }),
    timeout: Flags.string({
      description: `How long a model has. By default, ${DEFAULT_TIMEOUT}.`,
      helpValue: "TIME",
      dependsOn: ["live"],
    }),
  };

  async run(): Promise<{ ok: boolean; checks: DoctorResult[] }> {
    const { flags } = await this.parse(Doctor);
    const timeoutMs = Math.min(Math.ceil(parseDuration(flags.timeout ?? DEFAULT_TIMEOUT) ?? 0), MAX_TIMER_MS);
    if (!timeoutMs) throw new UsageError(`--timeout: must be a duration such as 90s or 5m, not "${flags.timeout}".`);
    const live = flags.live ? { models: flags.model, timeoutMs } : undefined;
    const session = this.newSession();
    const checks = await runChecks(session, live).finally(() => session.close());
    this.log(checkList(checks, this.paint));
    const spent = sumBy(checks, ({ cost_usd }) => cost_usd ?? 0);
    const unpriced = checks.some(({ cost_usd }) => cost_usd === null) ? ", besides the models with no known price" : "";
    if (spent > 0) this.log(`The requests cost ${formatCost(spent)}${unpriced}.`);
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
