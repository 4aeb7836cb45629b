import { NO_MODEL, OutlastError, parseModel, providerOf, type RunOptions, sumBy, type TurnSpec } from "#engine";
import type { Session } from "../../../client/session.js";
import { chosenModel, specOf } from "../../../client/spec.js";
import { type Git, gitWith, line, OFFLINE } from "../../../system/git.js";
import { modelFacts } from "../../../system/prices.js";
import { loadConfig } from "../../../system/settings.js";
import { costRange, estimateText, requestsOf, type ScanEstimate } from "../estimate.js";
import { MAX_SHARE_LENGTH } from "../file-rules.js";
import { branchName, type ScanSetup } from "../model.js";
import type { ScanChoices } from "../options.js";
import { fetchedRef } from "../queries/commits.js";
import { findingsCommit, type Mark, marksIn } from "../queries/marks.js";
import { excerptLengths } from "../queries/sizes.js";
import { commitFrom, scannedTip, scanSetup } from "./setup.js";

type Reading = { from: string | null; to: string; mark?: Mark };

/** Of whatever a scan with these options would read now. Like the scan, it fetches only if asked to. */
export async function estimateScan(session: Session, choices: ScanChoices, options: RunOptions): Promise<ScanEstimate> {
  const { shell, settings } = session.environment();
  const spec = specOf(session, settings, { ...options, model: modelOf(session, options.model) });
  const setup = await scanSetup(session, String(spec.roots[0]), choices);
  const git = gitWith(shell);
  const to = await scannedTip(session, setup);
  const start = choices.from
    ? { from: await commitFrom(session, setup, choices.from) }
    : await startOf(session, git, setup, to);
  return estimateOf(session, git, spec, setup, { ...start, to });
}

/** Tells what a scan with no mark is about to read. It reaches no remote, and nothing that it meets stops the scan. */
export async function noticeFirstScan(
  session: Session,
  spec: TurnSpec,
  setup: ScanSetup,
  beatCap?: number,
): Promise<void> {
  if (setup.since || (await marksIn(await session.store()).of(setup))) return;
  const online = gitWith(session.environment().shell);
  const git: Git = (cwd, args, options) => online(cwd, args, { ...options, variables: OFFLINE });
  try {
    const to = await lastKnownTip(git, setup);
    const start = await startOf(session, git, setup, to);
    if (start.from) return;
    const estimate = await estimateOf(session, git, spec, setup, { ...start, to });
    if (estimate.shares > 0) session.notice(estimateText(estimate, beatCap));
  } catch (error) {
    if (!(error instanceof OutlastError)) throw error;
    session.notice(
      `A first scan reads all of ${branchName(setup)}. --from HEAD starts from now instead, and --max-cost caps the cost.`,
    );
  }
}

function modelOf(session: Session, named: string | undefined): string {
  const { settings } = session.environment();
  try {
    return chosenModel(session, settings, named).name;
  } catch (error) {
    if (named || settings.OUTLAST_MODEL || loadConfig(session.home).model) throw error;
    return NO_MODEL;
  }
}

async function lastKnownTip(git: Git, setup: ScanSetup): Promise<string> {
  const { repository, remote, branch } = setup;
  for (const ref of remote ? [`refs/remotes/${remote}/${branch}`, fetchedRef(setup), "HEAD"] : [branch]) {
    const tip = await lookUp(git, repository, "rev-parse", "--quiet", "--verify", `${ref}^{commit}`);
    if (tip) return tip;
  }
  throw new OutlastError(`${branchName(setup)} has yet to be fetched.`);
}

/** Where the scan's plan would begin. */
async function startOf(session: Session, git: Git, setup: ScanSetup, to: string): Promise<Omit<Reading, "to">> {
  const { repository, since, remote } = setup;
  const baseOf = (commit: string): Promise<string | null> =>
    lookUp(git, repository, "merge-base", "--end-of-options", commit, to);
  if (since) {
    const from = await baseOf(since);
    if (from) return { from };
    throw new OutlastError(
      `${since} has no commit in common with ${branchName(setup)}. In a shallow clone, run \`git fetch --unshallow\`.`,
    );
  }
  const marks = marksIn(await session.store());
  let mark = await marks.of(setup);
  if (!mark && remote) {
    const local = await marks.of({ ...setup, remote: undefined });
    const at = findingsCommit(local);
    if (at && (await baseOf(at)) === at) mark = local;
  }
  const from = mark?.commit && (await lookUp(git, repository, "rev-parse", "--verify", `${mark.commit}^{commit}`));
  return { from: from || null, mark };
}

async function estimateOf(
  session: Session,
  git: Git,
  { model, context }: TurnSpec,
  setup: ScanSetup,
  { from, to, mark }: Reading,
): Promise<ScanEstimate> {
  const { price, window } = await modelFacts(session.home, parseModel(model));
  const served = providerOf(model).window;
  const own = typeof served === "object" && (Number(session.environment().settings[served.variable]) || served.usual);
  const { lengths, skipped } = await excerptLengths(git, setup, { from, to, ignored: mark?.ignored });
  const requests = requestsOf(lengths, Math.min(MAX_SHARE_LENGTH, context || own || window || Infinity));
  const isNamed = model !== NO_MODEL;
  return {
    range: { branch: branchName(setup), from, to },
    files: lengths.length,
    skipped,
    shares: requests.length,
    input_tokens: sumBy(requests, Number),
    model: isNamed ? model : null,
    cost_usd: isNamed && price ? costRange(requests, (tokens) => price.cost(tokens) ?? 0) : null,
    verify: !setup.no_verify,
    fix: Boolean(setup.fix),
    reviewed_pieces: mark?.reviewed?.length ?? 0,
  };
}

function lookUp(git: Git, repository: string, ...args: string[]): Promise<string | null> {
  return git(repository, args).then(line, () => null);
}
