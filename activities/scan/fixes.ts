// With --fix, gives each confirmed finding a fix, once the reviewers and verifiers are done.
import { realpathSync } from "node:fs";
import { basename, join } from "node:path";
import {
  addressedTo,
  anyLimitReached,
  type Cause,
  type Halt,
  hasEnded,
  isActive,
  type NextStep,
  OutlastError,
  plainCause,
  type Run,
  type TurnSpec,
  textWithoutAdvice,
} from "#engine";
import { type FixSetup, fixTitle } from "../../lib/kinds/fix/model.js";
import { fixesIn, forgetFix, saveFix, withFixes } from "../../lib/kinds/fix/queries/fixes.js";
import { fixesInFlight } from "../../lib/kinds/fix/queries/in-flight.js";
import { DEFAULT_ATTEMPTS } from "../../lib/kinds/pattern/model.js";
import {
  bySeverity,
  type Finding,
  findingData,
  isOpen,
  type ScanPlan,
  type ScanSetup,
} from "../../lib/kinds/scan/model.js";
import { BASE_CHECK, type TaskTerms } from "../../lib/kinds/task/model.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Writer } from "../../lib/store/writer.js";
import { type BaseSetupRequest, planBaseSetup } from "../../lib/system/base-setup.js";
import { requireFreeBranch, tipOf } from "../../lib/system/branches.js";
import { requireNoProjectDrivers } from "../../lib/system/git-drivers.js";
import { gitAsUser } from "../../lib/system/git-user.js";
import { privateFolder } from "../../lib/system/home.js";
import { isSecret } from "../../lib/system/secret-paths.js";
import { setupNotice } from "../../lib/system/worktree-setup.js";
import { lacksLfs } from "../../lib/system/worktrees.js";
import type { Attempt } from "../runtime/attempt.js";
import { type Child, resumeChild, spawn } from "../runtime/children.js";
import { baseCheck } from "../task/children.js";

const FIX_PREFIX = "fix-";
const MAX_STEM_LENGTH = 30;

interface Scanned {
  setup: ScanSetup;
  plan: ScanPlan;
}

/** The findings that no fix was begun for, and why. */
export interface Unfixed {
  fingerprints: string[];
  cause: string;
}

const NONE: Unfixed = { fingerprints: [], cause: "" };

/** Whether a run under the scan is a fix, the check of the base, or under one of those. */
export function isFixing(scan: Run, { id }: Run): boolean {
  return [FIX_PREFIX, BASE_CHECK].some((name) => id.startsWith(`${scan.id}/${name}`));
}

/**
 * Gives the next step while there are fixes to make, and then what is left. They go one at a time, so that a limit cuts
 * off at most one. Two that shared a small budget could both be cut off, every night.
 */
export async function advanceFixes(
  attempt: Attempt,
  scanned: Scanned,
  findings: readonly Finding[],
  interruption: Halt | undefined,
): Promise<NextStep | Unfixed> {
  const { store, run, lineage } = attempt;
  const { setup, plan } = scanned;
  const { fix } = setup;
  if (!fix) return NONE;
  const children = (await store.runs.below(run.id)).filter(
    (each) => isFixing(run, each) && !each.id.includes("/", run.id.length + 1),
  );
  const open = children.find((child) => !hasEnded(child));
  if (open) return waitFor(attempt, open);

  const stored = await fixesIn(store, setup.repository);
  const inFlight = await fixesInFlight(store, setup.repository);
  const triesAt = ({ fingerprint }: Finding): Run[] =>
    children.filter(({ id }) => id.startsWith(`${run.id}/${FIX_PREFIX}${fingerprint}`));
  const waiting = findings
    .filter((finding) => isOpen(finding) && finding.state !== "unknown" && finding.verdict === "confirmed")
    .filter(({ path }) => !isSecret(join(setup.repository, path)))
    .filter(({ fingerprint }) => stored.get(fingerprint)?.unfinished ?? !stored.has(fingerprint))
    .filter(({ fingerprint }) => !inFlight.has(fingerprint))
    .filter((finding) => !triesAt(finding).some(({ created_at }) => created_at >= run.resumed_at))
    .sort(bySeverity);
  const [finding] = waiting;
  if (!finding) return NONE;
  const leave = (why: Cause | null | undefined): Unfixed => ({
    fingerprints: waiting.map(({ fingerprint }) => fingerprint),
    cause: textWithoutAdvice(why),
  });
  const halt = interruption ?? anyLimitReached(lineage, Date.now());
  if (halt) return leave(halt.why);
  const outOfQuota = children.find(
    ({ status, why, created_at }) => status === "stopped" && why?.code === "provider" && created_at >= run.resumed_at,
  );
  if (outOfQuota) return leave(outOfQuota.why);
  // A scan with nothing to read has not stored its plan, and the commit must not change under the fixes.
  if (!(await store.journal.find(run.id, "scan_planned", "shares"))) {
    await store.journal.append(run.id, { type: "scan_planned", key: "shares", plan });
    return { next: "continue" };
  }

  const check = children.find(({ id }) => id === `${run.id}/${BASE_CHECK}`);
  if (check && check.status !== "completed") {
    if (check.resumed_at >= run.resumed_at) return leave(check.why);
    await resumeChild(store, check);
    return { next: "wait" };
  }
  const tries = triesAt(finding).length;
  const name = check ? `${FIX_PREFIX}${finding.fingerprint}${tries > 0 ? `.${tries + 1}` : ""}` : BASE_CHECK;
  try {
    const { start } = await spawn(store, run.id, name, async () => [
      await childFor(attempt, scanned, fix, { name, finding, check }),
    ]);
    // Another attempt may have made it, and it may have ended since.
    return start.length > 0 ? { next: "wait", start } : { next: "continue" };
  } catch (error) {
    if (error instanceof OutlastError && !attempt.signal.aborted)
      return leave(plainCause(attempt.redact(error.message)));
    throw error;
  }
}

/** Nobody resumes a scan's fix, so one that has paused is stopped, which keeps its work and removes its worktree. */
async function waitFor({ store, run }: Attempt, { id }: Run): Promise<NextStep> {
  return store.journal.inTree({ run: id }, async (writer) => {
    const [child, scan = run] = await writer.runs.lineage(id);
    if (hasEnded(child)) return { next: "continue" };
    if (isActive(scan) && !isActive(child) && !child.stopping)
      await writer.append(child, {
        type: "stop_requested",
        why: addressedTo(undefined, child.why ?? plainCause("It paused.")),
      });
    return { next: "wait" };
  });
}

/** The check of the base, which all the fixes share, or after that a fix. */
async function childFor(
  attempt: Attempt,
  { setup, plan }: Scanned,
  { gate, gate_timeout_ms, setup: command }: NonNullable<ScanSetup["fix"]>,
  { name, finding, check }: { name: string; finding: Finding; check: Run | undefined },
): Promise<Child> {
  const { store, run, environment } = attempt;
  const { repository } = setup;
  const git = gitAsUser(environment.shell);
  await requireNoProjectDrivers(git, repository);
  const spec = unattendedWriter(run.spec);
  const base = plan.range.to;
  // Not named by the id, whose colons and escapes some build tools take badly in a path.
  const folder = `${hashOf(`${run.id}/${name}`).slice(0, 10)}+tasks`;
  const terms: TaskTerms = {
    repository,
    branch: await branchFor(attempt, repository, finding),
    base,
    worktrees: join(realpathSync.native(privateFolder(store.home.data, "worktrees")), folder),
    gate,
    gate_timeout_ms,
    protect: [],
    setup: check ? check.spec.workspace?.setup : await setupFor(attempt, { repository, commit: base, command }),
    lacks_lfs: (await lacksLfs(git, repository)) || undefined,
    max_attempts: DEFAULT_ATTEMPTS,
  };
  if (!check) return baseCheck({ spec }, terms, { must_pass: true });
  const own: FixSetup = { ...terms, finding: findingData(finding), base_checked: true };
  return { name, task: fixTitle(finding), spec, assignment: { kind: "fix", setup: own } };
}

/** Planned for the commit that was scanned, since a schedule outlasts any lock file. */
async function setupFor(
  { run: { spec }, environment, notice }: Attempt,
  request: Pick<BaseSetupRequest, "repository" | "commit" | "command">,
): Promise<TaskTerms["setup"]> {
  const notices: string[] = [];
  const planned = await planBaseSetup({
    ...request,
    folder: String(spec.roots[0]),
    env: environment.shell,
    sandbox: spec.sandbox,
    // Such a run was asked for by a program, which may also commit in the checkout.
    trustsCheckout: !spec.fixed_roots,
    allowed: spec.hosts,
    notice: (text) => notices.push(text),
  });
  if (planned) notices.push(setupNotice(planned));
  if (notices.length > 0) await notice("fix-setup", notices.join("\n"));
  return planned;
}

/** The scan's limits cover its fixes, and only the scan is notified. */
function unattendedWriter(spec: TurnSpec): TurnSpec {
  // A program that asked for the scan gets no more than its server allows.
  const approve = spec.fixed_roots ? spec.approve : "auto";
  return { ...spec, read_only: undefined, approve, unattended: true, limits: {}, notify: undefined };
}

/** Such as `outlast/fix-ledger-3f9a01c27be4`. */
async function branchFor(
  { environment }: Attempt,
  repository: string,
  { path, fingerprint }: Finding,
): Promise<string> {
  const git = gitAsUser(environment.shell);
  const stem = basename(path)
    .replace(/(?<=.)\.\w+$/, "")
    .slice(0, MAX_STEM_LENGTH);
  const wanted = `outlast/${["fix", ...(stem.toLowerCase().match(/[a-z\d]+/g) ?? []), fingerprint].join("-")}`;
  let branch = wanted;
  for (let nth = 2; await tipOf(git, repository, branch); nth++) branch = `${wanted}-${nth}`;
  await requireFreeBranch(git, repository, branch);
  return branch;
}

/** In the transaction that ends the scan: notes why findings have no fix, and gives each the one that it has. */
export async function settleFixes(
  writer: Writer,
  scan: Run,
  { repository, since }: ScanSetup,
  findings: readonly Finding[],
  { fingerprints, cause }: Unfixed = NONE,
): Promise<Finding[]> {
  for (const fingerprint of fingerprints)
    await saveFix(writer, repository, fingerprint, {
      branch: null,
      proved: false,
      run: scan.id,
      cause,
      unfinished: true,
    });
  const all = await withFixes(writer, repository, findings);
  const stored = await fixesIn(writer, repository);
  for (const { fingerprint, state, fix } of all) {
    const own = stored.get(fingerprint);
    if (!fix || !own) continue;
    // If the problem comes back, it needs another.
    if (state === "fixed" && !since) await forgetFix(writer, repository, fingerprint);
    else if (own.new) {
      fix.new = true;
      await saveFix(writer, repository, fingerprint, { ...own, new: undefined });
    }
  }
  return all;
}
