// The findings that scans have left, as they stand between scans.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { messageOf, OutlastError, parseOptions, redactor, succeeds, UsageError } from "#engine";
import type { Session } from "../../../client/session.js";
import { GitError, gitWith, line } from "../../../system/git.js";
import { withFixes } from "../../fix/queries/fixes.js";
import { fixesInFlight } from "../../fix/queries/in-flight.js";
import { branchName, bySeverity, type Finding, questionOf, type ScanSetup, type Tracked } from "../model.js";
import { allFindings, comingMarks, dismissalOf, type StoredFinding } from "../queries/findings.js";
import { findingsCommit, marksIn } from "../queries/marks.js";
import { rulesIn, savedFile, teamReasons, teamRulesAt } from "../queries/team.js";
import { asDismissal, NO_RULES, reasonSchema, TEAM_FILE, type TeamRules } from "../team.js";
import { merged } from "../verdicts.js";
import { scanSetup } from "./setup.js";
import { addDismissal, removeDismissals } from "./team-file.js";

export interface StandingFinding extends Finding {
  repository: string;
  branch: string;
  /** The prompt or the preset that found it. */
  question: string;
}

/** With `root`, the repository that holds it. Otherwise this one, or every one that was scanned if there is none here. */
export interface Where {
  root?: string;
  all?: boolean;
}

export async function listFindings(session: Session, where: Where): Promise<StandingFinding[]> {
  const store = await session.store();
  const coming = await comingMarks(store);
  const git = gitWith(session.environment().shell);
  const all: StandingFinding[] = [];
  for (const repository of await repositoriesOf(session, where)) {
    const own: StandingFinding[] = [];
    for (const mark of await marksIn(store).in(repository, coming))
      own.push(...(await standing(session, mark.setup, mark.findings, findingsCommit(mark))));
    const inFlight = await fixesInFlight(store, repository);
    for (const finding of await withFixes(store, repository, own.sort(bySeverity), git)) {
      const fixing = inFlight.get(finding.fingerprint)?.id;
      all.push(fixing ? { ...finding, fixing } : finding);
    }
  }
  return all;
}

export class UnknownFinding extends UsageError {}

/** `name` is a fingerprint or a unique prefix. */
export async function findFinding(session: Session, name: string, where: Where): Promise<StoredFinding> {
  const store = await session.store();
  const repositories = await repositoriesOf(session, where);
  const all = (await Promise.all(repositories.map((repository) => allFindings(store, repository)))).flat();
  const [first, ...others] = all.filter(({ finding }) => name !== "" && finding.fingerprint.startsWith(name));
  if (!first) {
    const place = repositories.length === 1 ? ` in ${repositories[0]}` : "";
    throw new UnknownFinding(`No finding${place} has the id "${name}". \`outlast findings\` lists them.`);
  }
  if (others.some(({ finding }) => finding.fingerprint !== first.finding.fingerprint))
    throw new UsageError(`Several findings' ids begin with ${name}. Give more of it.`);
  const elsewhere = others.find(({ setup }) => setup.repository !== first.setup.repository);
  if (elsewhere)
    throw new UsageError(
      `Both ${first.setup.repository} and ${elsewhere.setup.repository} have that finding. Name one with --root.`,
    );
  return first;
}

export async function dismissFinding(
  session: Session,
  stored: StoredFinding,
  typed?: string,
): Promise<StandingFinding> {
  const { repository } = stored.setup;
  const { reason } = parseOptions(z.object({ reason: reasonSchema.optional() }), { reason: typed });
  if (reason === undefined) await marksIn(await session.store()).dismiss(repository, dismissalOf(stored));
  else {
    if (!existsSync(repository)) throw new OutlastError(`The repository ${repository} is gone.`);
    addDismissal(repository, stored.finding, redactor(session.environment().settings)(reason.toWellFormed()));
    const isIgnored = await succeeds(
      gitWith(session.environment().shell)(repository, ["check-ignore", "-q", TEAM_FILE]),
    );
    session.notice(
      `It is in ${TEAM_FILE}. Commit that to share it${isIgnored ? ", with `git add -f` since git ignores it" : ""}.`,
    );
  }
  return { ...(await standingNow(session, stored)), state: "dismissed", dismissal_reason: reason };
}

/** A teammate's dismissal can be taken back in a clone that has never seen its finding. */
export async function findDismissed(session: Session, name: string, where: Where): Promise<StoredFinding> {
  try {
    return await findFinding(session, name, where);
  } catch (error) {
    for (const repository of await repositoriesOf(session, where)) {
      const { dismiss } = rulesIn(savedFile(repository, TEAM_FILE));
      const [finding, other] = dismiss.flatMap(
        (entry) => (name && entry.id?.startsWith(name) && asDismissal(entry)) || [],
      );
      if (finding && !other) return { setup: await scanSetup(session, repository, {}), finding };
    }
    throw error;
  }
}

export async function restoreFinding(session: Session, stored: StoredFinding): Promise<StandingFinding> {
  const { setup, finding } = stored;
  removeDismissals(setup.repository, finding);
  await marksIn(await session.store()).restore(setup.repository, finding.fingerprint);
  const now = await standingNow(session, stored);
  if (now.state === "dismissed")
    session.notice(`It stays dismissed until ${TEAM_FILE} is changed on ${setup.since ?? now.branch}.`);
  return now;
}

async function standingNow(session: Session, { setup, finding }: StoredFinding): Promise<StandingFinding> {
  const commit = findingsCommit(await marksIn(await session.store()).of(setup));
  const [alone] = await standing(session, setup, [{ ...finding, duplicate_of: undefined }], commit);
  return alone as StandingFinding;
}

async function standing(
  session: Session,
  setup: ScanSetup,
  findings: readonly Tracked[],
  commit: string | null,
): Promise<StandingFinding[]> {
  if (findings.length === 0) return [];
  const { repository } = setup;
  const dismissed = await marksIn(await session.store()).dismissed(repository);
  const rules = await rulesFor(session, setup, commit);
  const reasonFor = teamReasons(rules);
  const listed = new Set(findings.map(({ fingerprint }) => fingerprint));
  const isDismissedElsewhere = (id = ""): boolean =>
    !listed.has(id) && (dismissed.has(id) || rules.dismiss.some((entry) => entry.id === id));
  const stated = findings.map((finding) => {
    const dismissal_reason = reasonFor(finding);
    const isDismissed =
      dismissal_reason !== undefined ||
      dismissed.has(finding.fingerprint) ||
      isDismissedElsewhere(finding.duplicate_of);
    return {
      ...finding,
      dismissal_reason,
      state: isDismissed ? "dismissed" : finding.lost ? "unknown" : "open",
    } as const;
  });
  return merged(stated).map((each) => ({
    ...each,
    repository,
    branch: branchName(setup),
    question: questionOf(setup),
  }));
}

/** The findings of a repository that is gone are still listed. */
async function rulesFor(session: Session, setup: ScanSetup, commit: string | null): Promise<TeamRules> {
  return teamRulesAt(gitWith(session.environment().shell), setup, commit ?? "HEAD").catch((error: unknown) => {
    if (error instanceof GitError) return NO_RULES;
    throw error;
  });
}

async function repositoriesOf(session: Session, { root, all }: Where): Promise<string[]> {
  const scanned = async (): Promise<string[]> => {
    const store = await session.store();
    const coming = (await comingMarks(store)).map(({ setup }) => setup.repository);
    return [...new Set([...(await marksIn(store).repositories()), ...coming])];
  };
  if (all) return scanned();
  const git = gitWith(session.environment().shell);
  return git(resolve(session.cwd, root ?? "."), ["rev-parse", "--show-toplevel"]).then(
    (top) => [line(top)],
    (error) => {
      if (root === undefined) return scanned();
      throw new UsageError(`Findings belong to a git repository. Name one with --root. ${messageOf(error)}`);
    },
  );
}
