import { messageOf, parseOptions, type Run, redactor, type TurnSpec, UsageError, type Variables } from "#engine";
import type { Session } from "../../../client/session.js";
import { checkModel, chosenModel } from "../../../client/spec.js";
import { gitWith, line } from "../../../system/git.js";
import { fixTermsOf } from "../../fix/client/terms.js";
import type { ScanSetup } from "../model.js";
import { type ScanChoices, scanChoicesSchema } from "../options.js";
import { fetchBranch } from "../queries/commits.js";
import { scanSubject } from "../queries/subject.js";

type Ask = (...args: string[]) => Promise<string>;

/**
 * Checks a scan of the folder `root`. The branch is settled now, so that a later checkout does not change a schedule.
 * Nobody pulls for a scan that is `scheduled`, so by default it follows the branch's upstream.
 */
export async function scanSetup(
  session: Session,
  root: string,
  choices: ScanChoices,
  { scheduled = false } = {},
): Promise<ScanSetup> {
  const { preset, prompt, branch: named, since, ...chosen } = parseOptions(scanChoicesSchema, choices);
  if (since && chosen.from) throw new UsageError("--since uses no mark, so it takes no --from.");
  if (chosen.verify === false && chosen.verifyModel) throw new UsageError("--no-verify takes no --verify-model.");
  const fix = fixTermsOf(chosen);
  const { shell, settings } = session.environment();
  const git = gitWith(shell);
  const ask: Ask = (...args) => git(root, args).then(line, () => "");
  const place = await git(root, ["rev-parse", "--show-toplevel", "--show-prefix"]).catch((error) => {
    throw new UsageError(`A scan needs a git repository. Name one with --root. ${messageOf(error)}`);
  });
  const [repository = "", folder = ""] = line(place).split("\n");
  const local = (named !== "HEAD" && named) || (await ask("branch", "--show-current")) || "HEAD";
  const remotes = (await ask("remote")).split("\n").filter(Boolean);
  const tracked = await ask("config", `branch.${local}.remote`);
  const hasUpstream = remotes.some((remote) => remote === tracked || local.startsWith(`${remote}/`));
  const fetch = chosen.fetch ?? (scheduled && hasUpstream);

  const exists = (revision: string): Promise<string> => ask("rev-parse", "--quiet", "--verify", `${revision}^{commit}`);
  if (!fetch && !(await exists(local))) {
    throw new UsageError(
      named
        ? `--branch: no branch is named ${named}. \`git branch\` lists them.`
        : `${repository} has no commit yet, and a scan reads only what is committed.`,
    );
  }
  if (since && !(await exists(since)))
    throw new UsageError(`--since: no branch, tag or commit is named ${since}. In CI, fetch the whole history.`);
  return {
    repository,
    folder,
    ...(fetch ? await upstreamOf(ask, local, remotes, tracked) : { branch: local }),
    since,
    preset: preset ?? (prompt ? undefined : "review"),
    prompt: prompt && redactor(settings)(prompt.toWellFormed()),
    no_verify: chosen.verify === false || undefined,
    verify_model: chosen.verifyModel && chosenModel(session, settings, chosen.verifyModel).name,
    fix,
  };
}

/** A check must not pass on the review of another change. */
export async function requireSameChange(
  session: Session,
  run: Run<"scan">,
  root: string,
  choices: ScanChoices,
): Promise<void> {
  const store = await session.store();
  const [stored, asked] = [await store.journal.setupOf(run), await scanSetup(session, root, choices)];
  const { commit } = await scanSubject(store, run);
  const git = gitWith(session.environment().shell);
  const tip = asked.remote
    ? commit
    : line(await git(asked.repository, ["rev-parse", "--verify", `${asked.branch}^{commit}`]));
  const names = ["repository", "folder", "branch", "since", "preset", "prompt"] as const;
  if (names.some((name) => stored[name] !== asked[name]) || (commit ?? tip) !== tip)
    throw new UsageError(`Run ${run.id} exists, and reviewed another change. Choose another --id.`);
}

/** Refuses now what would leave every finding unverified. */
export async function checkVerifyModel(
  session: Session,
  variables: Variables,
  spec: TurnSpec,
  { verify_model }: ScanSetup,
): Promise<void> {
  if (verify_model) await checkModel(session, variables, { ...spec, model: verify_model });
}

/**
 * The commit that `--from` names. `HEAD` is now: the tip of the branch that is scanned, as its remote has it if it has
 * one. For any other name, a remote's branch may lack the user's latest commits, and so starts before those.
 */
export async function commitFrom(session: Session, setup: ScanSetup, from: string): Promise<string> {
  const { repository, remote, branch } = setup;
  const git = gitWith(session.environment().shell);
  if (from.trim() === "HEAD") return scannedTip(session, setup);
  const commit = await git(repository, ["rev-parse", "--verify", `${from.trim()}^{commit}`]).then(line, () => {
    throw new UsageError(`--from: no branch, tag or commit is named ${from}.`);
  });
  if (!remote) return commit;
  return git(repository, ["merge-base", commit, `refs/remotes/${remote}/${branch}`]).then(line, () => commit);
}

/** Where the scanned branch stands now. A remote's is fetched. */
export async function scannedTip(session: Session, setup: ScanSetup): Promise<string> {
  const { shell } = session.environment();
  const git = gitWith(shell);
  const ref = setup.remote ? await fetchBranch(git, setup, shell, new AbortController().signal) : setup.branch;
  return line(await git(setup.repository, ["rev-parse", "--verify", `${ref}^{commit}`]));
}

async function upstreamOf(
  ask: Ask,
  name: string,
  remotes: string[],
  tracked: string,
): Promise<Pick<ScanSetup, "remote" | "branch">> {
  const spelled = remotes.find((remote) => name.startsWith(`${remote}/`));
  const remote = spelled ?? [tracked, "origin"].find((each) => remotes.includes(each));
  const merged = remote === tracked && (await ask("config", `branch.${name}.merge`)).replace(/^refs\/heads\//, "");
  const branch = spelled ? name.slice(spelled.length + 1) : merged || name;
  if (!remote || !(await ask("check-ref-format", "--normalize", `refs/heads/${branch}`)) || branch === "HEAD")
    throw new UsageError(`--fetch: ${name} is on no remote. Name a remote's branch, as in --branch origin/main.`);
  return { remote, branch };
}
