import { z } from "zod";
import { messageOf, OutlastError, oneLine, succeeds, UsageError, type Variables } from "#engine";
import { type Git, GitError, gitWith, line, transportVariables } from "./git.js";
import { onPath, pathOutside } from "./programs.js";

export interface PullRequest {
  repository: string;
  branch: string;
  /** The branch to merge into. Without it, the repository's default. */
  base?: string;
  title: string;
  body: string;
  /** The user's shell variables. */
  env: Variables;
  signal?: AbortSignal;
}

const GH_TIMEOUT_MS = 60_000;
const PUSH_TIMEOUT_MS = 600_000;
/** GitHub's limits. */
const MAX_TITLE_LENGTH = 256;
const MAX_BODY_LENGTH = 65_000;

/** Nobody may be there to answer. ssh asks the terminal itself, unless it is made to ask a program. */
const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS: "false",
  SSH_ASKPASS_REQUIRE: "force",
  GH_PROMPT_DISABLED: "1",
};

const listedSchema = z.array(
  z.object({
    url: z.string(),
    headRepositoryOwner: z.object({ login: z.string() }).nullish(),
    isCrossRepository: z.boolean().optional(),
  }),
);

/** Throws if a pull request could not be opened from this repository, so that no work is paid for first. */
export async function checkPullRequest(repository: string, env: Variables): Promise<void> {
  await pushRemote(gitWith(env), repository);
  await gh({ repository, env }, ["auth", "status"]).catch((error: unknown) => {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`--pr needs gh to be logged in. Run \`gh auth login\`. ${messageOf(error)}`);
  });
}

/** Pushes the branch and gives the address of its pull request. Called again, it finds the one that is open. */
export async function openPullRequest(request: PullRequest): Promise<string> {
  const { repository, branch, base, title, body, env } = request;
  const git = gitWith(env);
  const remote = await pushRemote(git, repository);
  await push(git, remote, request);
  try {
    const owner = await forkOwner(git, repository, remote);
    const open = await findOpen(request, owner);
    if (open) return open;
    const head = owner ? `${owner}:${branch}` : branch;
    const target = base ? ["--base", base] : [];
    const text = ["--title", oneLine(title, MAX_TITLE_LENGTH), "--body-file", "-"];
    const shown = body.length > MAX_BODY_LENGTH ? `${body.slice(0, MAX_BODY_LENGTH).toWellFormed()}…` : body;
    const output = await gh(request, ["pr", "create", "--head", head, ...target, ...text], shown);
    const url = output.match(/https?:\/\/\S+/g)?.at(-1);
    if (!url) throw new OutlastError("gh gave no address for it.");
    return url;
  } catch (error) {
    request.signal?.throwIfAborted();
    throw new OutlastError(`${branch} is pushed to ${remote}, but its pull request failed. ${messageOf(error)}`);
  }
}

async function remotesOf(git: Git, repository: string): Promise<string[]> {
  return line(await git(repository, ["remote"]))
    .split("\n")
    .filter(Boolean);
}

async function pushRemote(git: Git, repository: string): Promise<string> {
  const remotes = await remotesOf(git, repository);
  const preferred = line(await git(repository, ["config", "remote.pushDefault"], { allow: 1 }));
  const only = remotes.length === 1 ? remotes[0] : undefined;
  const remote = [preferred, "origin"].find((name) => remotes.includes(name)) ?? only;
  if (remote) return remote;
  throw new UsageError(
    remotes.length === 0
      ? `--pr needs a remote to push to, and ${repository} has none. Add one with \`git remote add origin URL\`.`
      : `--pr could push to ${remotes.join(" or ")}. Choose one with \`git config remote.pushDefault NAME\`.`,
  );
}

async function push(git: Git, remote: string, { repository, branch, env, signal }: PullRequest): Promise<void> {
  const options = { variables: { ...transportVariables(env), ...NO_PROMPTS }, timeout: PUSH_TIMEOUT_MS, signal };
  const ref = `refs/heads/${branch}`;
  try {
    // Hooks are off, and it is a hook that sends the files that LFS keeps.
    if (await succeeds(git(repository, ["grep", "--quiet", "filter=lfs", ref, "--", ":(glob)**/.gitattributes"])))
      await git(repository, ["lfs", "push", remote, ref], options);
    await git(
      repository,
      ["push", "--no-follow-tags", "--recurse-submodules=no", "--", remote, `${ref}:${ref}`],
      options,
    );
  } catch (error) {
    signal?.throwIfAborted();
    const cause = error instanceof GitError ? error.detail.replace(/^hint:.*/gm, "") : messageOf(error);
    throw new OutlastError(`${branch} could not be pushed to ${remote}: ${oneLine(cause, 500)}`);
  }
}

/** With remotes of several owners, gh may open the request in another repository than the one that has the branch. */
async function forkOwner(git: Git, repository: string, remote: string): Promise<string | undefined> {
  const ownerOf = async (name: string): Promise<string | undefined> => {
    const url = line(await git(repository, ["config", `remote.${name}.url`], { allow: 1 }));
    return /^[^/]*:(?:\/\/[^/]+\/)?([^/]+)\/[^/]+\/?$/.exec(url)?.[1];
  };
  const owners = await Promise.all((await remotesOf(git, repository)).map(ownerOf));
  return new Set(owners.filter(Boolean)).size > 1 ? ownerOf(remote) : undefined;
}

async function findOpen(request: PullRequest, owner: string | undefined): Promise<string | undefined> {
  const fields = "url,headRepositoryOwner,isCrossRepository";
  const output = await gh(request, ["pr", "list", "--head", request.branch, "--state", "open", "--json", fields]);
  const listed = output.startsWith("[") ? listedSchema.parse(JSON.parse(output)) : [];
  // Someone else's fork may have a branch of the same name.
  return listed.find(({ headRepositoryOwner, isCrossRepository }) =>
    owner ? headRepositoryOwner?.login.toLowerCase() === owner.toLowerCase() : !isCrossRepository,
  )?.url;
}

async function gh(
  { repository, env, signal }: Pick<PullRequest, "repository" | "env" | "signal">,
  args: string[],
  input = "",
): Promise<string> {
  const PATH = pathOutside([repository], env);
  const program = onPath("gh", { PATH });
  if (!program) throw new UsageError("--pr needs GitHub's gh, which is not installed. See https://cli.github.com.");
  const inherited = Object.entries(env).filter(([name]) => !name.startsWith("GIT_") && name !== "GH_FORCE_TTY");
  const { execa } = await import("execa");
  const result = await execa(program, args, {
    cwd: repository,
    env: { ...Object.fromEntries(inherited), ...NO_PROMPTS, PATH, NO_COLOR: "1", CLICOLOR_FORCE: "0" },
    extendEnv: false,
    input,
    timeout: GH_TIMEOUT_MS,
    cancelSignal: signal,
    reject: false,
  });
  if (!result.failed) return result.stdout.trim();
  const cause = result.timedOut
    ? "it gave no answer in a minute"
    : result.stderr || result.stdout || result.shortMessage;
  throw new OutlastError(`gh ${args.slice(0, 2).join(" ")}: ${oneLine(cause ?? "it failed", 500)}`);
}
