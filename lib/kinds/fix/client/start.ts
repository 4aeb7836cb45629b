import { join } from "node:path";
import { isWithinAny, printable, type RunOptions, type RunView, UsageError } from "#engine";
import { begin, newRunId } from "../../../client/begin.js";
import { view } from "../../../client/resolve.js";
import type { Session } from "../../../client/session.js";
import { checkSandbox, realFolder, turnSpec } from "../../../client/spec.js";
import { branchOf } from "../../../client/worktree.js";
import { tipOf } from "../../../system/branches.js";
import { gitWith } from "../../../system/git.js";
import { isSecret } from "../../../system/secret-paths.js";
import { findingData } from "../../scan/model.js";
import { fetchedRef } from "../../scan/queries/commits.js";
import type { StoredFinding } from "../../scan/queries/findings.js";
import { prepareTasks } from "../../task/client/prepare.js";
import { fixTitle } from "../model.js";
import type { FixOptions } from "../options.js";
import { fixesIn } from "../queries/fixes.js";
import { requireOnlyFix } from "../queries/in-flight.js";
import { NEEDS_GATE } from "./terms.js";

/** `find` gives the finding that `name` means in the repository of a folder. */
export async function startFix(
  session: Session,
  defaults: RunOptions,
  name: string,
  { root, ...options }: FixOptions,
  find: (root: string | undefined) => Promise<StoredFinding>,
): Promise<RunView> {
  const store = await session.store();
  const id = options.id ?? newRunId();
  const existing = await store.runs.find(id);
  if (existing) {
    const isSame =
      existing.kind === "fix" && (await store.journal.setupOf(existing)).finding.fingerprint.startsWith(name);
    if (!isSame) throw new UsageError(`Run ${id} exists, and is not a fix of this finding. Give another --id.`);
    session.notice(`Run ${id} exists, so nothing new was started.`);
    return view(store, existing);
  }

  if (options.gate === undefined) throw new UsageError(NEEDS_GATE);
  const typed = root === undefined ? options.roots : [root];
  const { setup: scan, finding } = await find(typed?.[0]);
  const { repository, remote } = scan;
  await requireOnlyFix(store, id, repository, finding.fingerprint);
  const path = join(repository, finding.path);
  if (isSecret(path))
    throw new UsageError(
      `${finding.path} is a committed secret, which no agent may read. Take it out of git, and replace the keys that it holds.`,
    );
  const roots = (typed ?? [join(repository, scan.folder)]).map((each) => realFolder(session.cwd, each));
  if (!isWithinAny(roots, path))
    throw new UsageError(
      `${finding.path} is outside ${roots.join(", ")}, so the agent could not change it. Give another --root.`,
    );
  const git = gitWith(session.environment().shell);
  const branch = options.branch ?? branchOf(id);
  if (await tipOf(git, repository, branch))
    throw new UsageError(`The branch ${branch} exists, and a fix needs a new one. Give another --branch.`);
  const found = remote ? fetchedRef(scan) : scan.branch;
  if (options.base === undefined)
    await git(repository, ["rev-parse", "--verify", "--end-of-options", `${found}^{commit}`]).catch(() => {
      throw new UsageError(`The finding is of ${found}, which is gone. Give the commit to fix with --base.`);
    });

  if (finding.verdict === "rejected")
    session.notice(`Its verifier rejected this finding: ${printable(finding.verdict_reason ?? "")}`);
  const earlier = (await fixesIn(store, repository)).get(finding.fingerprint);
  if (earlier?.proved) session.notice(`It has a proved fix already, on ${earlier.branch}.`);

  const asked = { ...options, id, roots, base: options.base ?? found };
  const { terms, runOptions } = await prepareTasks(session, defaults, asked, {
    name: "A fix",
    trustsCheckout: !options.fixedRoots,
    opening: (where) => `Once it is proved, the fix goes ${where}.`,
  });
  const spec = await turnSpec(session, { ...runOptions, approve: runOptions.approve ?? "auto" });
  await checkSandbox(session, spec, { hasGate: true });
  const setup = { ...terms, finding: findingData(finding) };
  const run = await begin(session, {
    id,
    started: { kind: "fix", title: fixTitle(finding), spec, setup },
    // Another may have begun while this one was prepared.
    check: (writer) => requireOnlyFix(writer, id, repository, finding.fingerprint),
  });
  return view(store, run);
}
