import { randomBytes } from "node:crypto";
import { Args, Flags } from "@oclif/core";
import { limitOptionsSchema, OutlastError, parseOptions, plural, shellWord, totalCost, UsageError } from "#engine";
import type { RunView, ScanOptions } from "../../lib/client/index.js";
import { type History, type Backtest as Result, scoreBacktest } from "../../lib/kinds/scan/backtest.js";
import { fixedBugs } from "../../lib/kinds/scan/client/fixed-bugs.js";
import { RunCommand } from "../command.js";
import { EXIT_CODES, INTERRUPTED } from "../exit-codes.js";
import { asOptions, modelSettingFlags, runFlags } from "../flags/run.js";
import { backtestSheet, historySheet } from "../scan/backtest.js";
import Scan from "./scan.js";

const { root, prompt, preset, verify, "verify-model": verifyModel } = Scan.flags;
const { model, context } = runFlags;
const scanFlags = { root, prompt, preset, verify, "verify-model": verifyModel, model, context, ...modelSettingFlags };

const DEFAULTS = { grep: "(^|[^a-z]|bug|hot)fix(e[sd])?([^a-z]|$)", bugs: 10, maxCost: 5 };

export default class Backtest extends RunCommand {
  static override summary = "Measure scans on the bugs that this repository's history has fixed.";
  static override description =
    "It traces each fix to the commit that wrote the lines it changed, scans that commit alone, and compares the findings with the fix. It exits with 3 if a commit was left unscanned.";
  static override examples = ["outlast backtest --dry-run", "outlast backtest --bugs 20 --max-cost 10 --model opus"];
  static override strict = false;
  static override args = {
    fix: Args.string({ description: "Commits that fixed a bug. By default, found by --grep." }),
  };
  static override flags = {
    grep: Flags.string({
      description: 'What a fix\'s message matches, in any case. By default, the word "fix".',
      helpValue: "REGEX",
    }),
    bugs: Flags.integer({
      description: `How many of the latest bugs to take. By default ${DEFAULTS.bugs}.`,
      helpValue: "N",
      min: 1,
    }),
    "dry-run": Flags.boolean({ description: "List the bugs, and scan nothing." }),
    "max-cost": Flags.string({
      description: `For all the scans together, or auto for no cap. By default ${DEFAULTS.maxCost}.`,
      helpValue: "USD",
    }),
    id: Flags.string({
      description: "Name the backtest. The same name again carries on, and pays for no scan twice.",
      helpValue: "NAME",
    }),
    ...scanFlags,
  };

  async run(): Promise<History | Result> {
    const { flags, argv } = await this.parse(Backtest);
    const {
      grep = DEFAULTS.grep,
      bugs: most = DEFAULTS.bugs,
      id = `backtest-${randomBytes(3).toString("hex")}`,
    } = flags;
    const { maxCost = null } = parseOptions(limitOptionsSchema, { maxCost: flags["max-cost"] ?? DEFAULTS.maxCost });
    const named = argv.map(String);
    if (named.length > 0 && (flags.grep || flags.bugs))
      throw new UsageError("--grep and --bugs choose the fixes, so they take no commits.");
    const history = await fixedBugs(this.newSession(), { root: flags.root ?? ".", named, grep, most });
    if (history.bugs.length === 0) {
      const [first] = history.untraced;
      throw new UsageError(
        first
          ? `No fix could be traced to an earlier commit. Of ${first.fix.slice(0, 8)}, ${first.reason}.`
          : `No commit's message matches ${grep}. Give another --grep, or name the fixes.`,
      );
    }
    if (flags["dry-run"]) return this.output(history, historySheet);

    const commits = [...new Set(history.bugs.map(({ introduced }) => introduced))];
    this.notice(`Scanning ${plural(commits.length, "commit")}, as --id ${shellWord(id)}.`);
    const scans = await this.scanEach(commits, id, maxCost, asOptions(scanFlags, flags));
    const left = commits.filter((commit) => scans.get(commit)?.status !== "completed").length;
    if (process.exitCode !== INTERRUPTED) process.exitCode = left > 0 ? EXIT_CODES.stopped : 0;
    const result = this.output(scoreBacktest(history, scans), backtestSheet);
    if (left > 0) {
      const more = maxCost !== null && (result.cost_usd ?? 0) >= maxCost ? " and a higher --max-cost" : "";
      this.notice(
        `Not scored: ${plural(left, "commit")}. To carry on, run it again with --id ${shellWord(id)}${more}.`,
      );
    }
    return result;
  }

  /** One at a time, so that each can be capped at what is left. */
  private async scanEach(
    commits: readonly string[],
    name: string,
    cap: number | null,
    options: ScanOptions,
  ): Promise<Map<string, RunView>> {
    const { runs } = this.outlast;
    const idOf = (commit: string): string => `${name}-${commit.slice(0, 12)}`;
    const scans = new Map<string, RunView>();
    for (const commit of commits) {
      await runs.get(idOf(commit)).then(
        (earlier) => scans.set(commit, earlier),
        (error) => error instanceof OutlastError || Promise.reject(error),
      );
    }

    for (const commit of commits) {
      let scan = scans.get(commit);
      if (scan?.status === "completed") continue;
      const left = cap === null ? Infinity : cap - (totalCost(scans.values()) ?? 0);
      if (left <= 0) break;
      const maxCost = cap === null ? "auto" : left + (scan?.usage.cost_usd ?? 0);
      const id = idOf(commit);
      if (!scan)
        scan = await this.outlast.scans.start({ ...options, id, branch: commit, since: `${commit}^`, maxCost });
      else if (scan.status !== "running") scan = await runs.resume(id, { maxCost });
      scan = await this.follow(scan, {}, { quiet: true });
      scans.set(commit, scan);
      // A file that cannot be read concerns one commit. A refused key or a spent quota would stop them all.
      const isOwnProblem = scan.status === "failed" && scan.shares && scan.shares.reviewed === scan.shares.total;
      if (process.exitCode === INTERRUPTED || !(scan.status === "completed" || isOwnProblem)) break;
    }
    return scans;
  }
}
