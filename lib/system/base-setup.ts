// Plans the set-up of a commit that may hold an agent's work. The commit decides the command, and never adds a host.
// No mark tells an agent's commits from the user's: a squash drops a trailer, and a `--worktree` run writes its own
// messages. So only what the user has checked out counts as theirs.
import { printable, shellWord, type WorktreeSetup } from "#engine";
import { gitWith, line } from "./git.js";
import { planSetup, type SetupRequest } from "./worktree-setup.js";

const RUN_BRANCH = /^refs\/(heads|remotes\/[^/]+)\/outlast\//;

export interface BaseSetupRequest extends Omit<SetupRequest, "trusts"> {
  /** False if whoever asks can also commit in the checkout, and is not the user. */
  trustsCheckout: boolean;
  /** The hosts that the whole run may reach. */
  allowed: readonly string[];
}

export async function planBaseSetup(request: BaseSetupRequest): Promise<WorktreeSetup | undefined> {
  const wanted = await planSetup(request);
  if (!wanted) return undefined;
  const own = request.trustsCheckout ? await usersCommit(request) : undefined;
  if (own === request.commit) return wanted;

  const quiet = { ...request, notice: undefined };
  const ofSettings = await planSetup({ ...quiet, trusts: async () => false });
  const ofCheckout = own === undefined ? undefined : await planSetup({ ...quiet, commit: own });
  const trusted = new Set([ofSettings, ofCheckout].flatMap((setup) => setup?.hosts ?? []));
  const withheld = wanted.hosts.filter((host) => !trusted.has(host) && !request.allowed.includes(host));
  if (withheld.length > 0) {
    const flags = withheld.map((host) => `--allow-host ${shellWord(host)}`).join(" ");
    request.notice?.(
      printable(
        `The base's files name ${withheld.join(", ")}, which an agent may have added, so the set-up cannot reach ${withheld.length > 1 ? "them" : "it"}. If you trust that, pass ${flags}.`,
      ),
    );
  }
  return { ...ofCheckout, command: wanted.command, hosts: wanted.hosts.filter((host) => trusted.has(host)) };
}

/** The commit that is checked out, unless it is only on the branches of runs. */
async function usersCommit({ repository, env }: BaseSetupRequest): Promise<string | undefined> {
  const git = gitWith(env);
  const head = line(await git(repository, ["rev-parse", "--verify", "--quiet", "HEAD"], { allow: 1 }));
  if (!head) return undefined;
  const listing = [
    "for-each-ref",
    "--format=%(refname)",
    "--contains",
    head,
    "refs/heads",
    "refs/remotes",
    "refs/tags",
  ];
  const holders = line(await git(repository, listing)).split("\n");
  return holders.every((name) => RUN_BRANCH.test(name)) ? undefined : head;
}
